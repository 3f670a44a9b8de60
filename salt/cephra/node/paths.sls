{%- from 'cephra/map.jinja' import node with context %}

cephra paths:
  cephra_node.paths_carry:
    - mtus: {{ node.paths | json }}
