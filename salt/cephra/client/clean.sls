{%- for name in ('ceph.conf', 'keyring', 'clients.json') %}
cephra no client {{ name }}:
  file.absent:
    - name: /etc/cephra/{{ name }}
{%- endfor %}

cephra no empty folder:
  file.absent:
    - name: /etc/cephra
    - order: last
    - unless:
      - fun: file.find
        path: /etc/cephra
        type: f
