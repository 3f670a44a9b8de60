{%- from 'cephra/map.jinja' import boot_files, node with context %}
{%- set tuning = node.tuning %}
# The same tuning after a reboot. A file that has nothing to say is removed.

{%- for path, needed in (
  (boot_files.sysctl, tuning.sysctl),
  (boot_files.limits, tuning.open_files),
  (boot_files.sysfs, tuning.at_boot),
  (boot_files.unit, tuning.at_boot),
) %}
cephra {{ path }}:
{%- if needed %}
  file.managed:
    - name: {{ path }}
    - source: salt://cephra/node/files/{{ path.rpartition('/')[2] }}.jinja
    - template: jinja
    - context: {{ {'tuning': tuning} | json(sort_keys=False) }}
    - makedirs: true
{%- else %}
  file.absent:
    - name: {{ path }}
{%- endif %}
{%- endfor %}

cephra tuning at boot:
{%- if tuning.at_boot %}
  file.symlink:
    - target: {{ boot_files.unit }}
    - makedirs: true
{%- else %}
  file.absent:
{%- endif %}
    - name: {{ boot_files.enabled }}
