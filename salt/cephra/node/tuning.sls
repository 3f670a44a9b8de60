{%- from 'cephra/map.jinja' import share with context %}

{%- for name, value in share.sysctl.items() %}
cephra sysctl {{ name }}:
  sysctl.present:
    - name: {{ name | json }}
    - value: {{ value | json }}
    - config: /etc/sysctl.d/95-cephra.conf
{%- endfor %}

{%- if share.transparent_hugepages %}
cephra huge pages:
  cephra_node.hugepages:
    - name: {{ share.transparent_hugepages }}

cephra huge pages at boot:
  file.managed:
    - name: /etc/tmpfiles.d/cephra-hugepages.conf
    - contents: w /sys/kernel/mm/transparent_hugepage/enabled - - - - {{ share.transparent_hugepages }}
{%- endif %}
