{%- from 'cephra/map.jinja' import share with context %}

cephra paths:
  cephra_node.paths_carry:
    - mtus: {{ share.paths | json }}
