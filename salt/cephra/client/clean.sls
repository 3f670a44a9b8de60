{%- for name in ('ceph.conf', 'keyring') %}
cephra no client {{ name }}:
  file.absent:
    - name: /etc/cephra/{{ name }}
{%- endfor %}
