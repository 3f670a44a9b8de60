{%- from 'cephra/map.jinja' import share, system with context %}

{%- for set in share.package_sets %}
cephra packages for {{ set }}:
  pkg.installed:
    - pkgs: {{ system.packages[set] | json }}
{%- else %}
cephra needs no packages:
  test.nop: []
{%- endfor %}
