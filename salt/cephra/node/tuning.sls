{%- from 'cephra/map.jinja' import node with context %}
include:
  - .packages

{%- if node.tuning.pinned %}
cephra pinning of interrupts:
  file.managed:
    - name: /etc/cephra/pin-interrupts
    - source: salt://cephra/node/files/pin-interrupts
    - mode: '0755'
    - makedirs: true
    - require_in:
      - cephra_node: cephra tuning
{%- endif %}

cephra tuning:
  cephra_node.tuned:
    - knobs: {{ node.tuning.knobs | json(sort_keys=False) }}
    - require:
      - sls: cephra.node.packages
