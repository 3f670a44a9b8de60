cephra:
  extends: supermicro-ultra
  about:
    title: Supermicro Ultra 1029U with Micron 9300 MAX, three copies
    assumptions:
      - The paper gives this variant's images and copies, and no result. All else is as in supermicro-ultra.
  pools:
    cephra: {size: 3}
  benchmark:
    images: {size: 50GB}
  published: null
