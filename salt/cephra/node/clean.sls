{%- import_yaml 'cephra/boot-files.yaml' as boot_files %}
# Undoes the tuning. Packages with their repository, the image and time sync stay.

cephra tuning undone:
  cephra_node.tuned:
    - knobs: {}

{%- for path in boot_files.values() %}
cephra no {{ path }}:
  file.absent:
    - name: {{ path }}
    - require: [cephra tuning undone]
{%- endfor %}

cephra no registries:
  file.absent:
    - name: /etc/containers/registries.conf.d/cephra.conf

{%- for path in salt['file.find']('/etc/containers/certs.d', name='cephra.crt') %}
cephra no {{ path }}:
  file.absent:
    - name: {{ path | json }}
{%- endfor %}
