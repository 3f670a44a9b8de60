{%- from 'cephra/map.jinja' import needs, share with context %}
{{- needs('drives') }}

{%- for drive in share.drives %}
cephra drive {{ drive.path }}:
  cephra_node.drive_ready:
    - name: {{ drive.path | json }}
    - identity: {{ drive.id | json }}
    - fsid: {{ share.fsid | json }}
    - division: {{ drive.division }}
    - osds: {{ drive.osds }}
    - db_percent: {{ drive.db_percent }}
    - to_be_wiped: {{ drive.to_be_wiped | json }}
{%- endfor %}
