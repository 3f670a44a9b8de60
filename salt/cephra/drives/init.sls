{%- from 'cephra/map.jinja' import needs, node with context %}
{{- needs('drives') }}

{%- for drive in node.drives %}
cephra drive {{ drive.path }}:
  cephra_node.drive_ready:
    - name: {{ drive.path | json }}
    - identity: {{ drive.id | json }}
    - fsid: {{ node.fsid | json }}
    - division: {{ drive.division }}
    - osds: {{ drive.osds }}
    - db_percent: {{ drive.db_percent }}
    - to_be_wiped: {{ drive.to_be_wiped | json }}
{%- endfor %}
