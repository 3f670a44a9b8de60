cephra:
  extends: supermicro-ultra
  about:
    title: Supermicro Ultra 1029U with Micron 9300 MAX, three replicas
    assumptions:
      - The paper gives this variant's images and replicas, and no result. All else is as in supermicro-ultra.
  pools:
    cephra: {size: 3}
  benchmark:
    images: {size: 50GB}
  published: null
