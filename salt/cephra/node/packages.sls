{%- from 'cephra/map.jinja' import node, system with context %}

{%- if node.repository %}
include:
  - .repository
{%- endif %}

{#- A load tool brings its own sets of packages. The others are in systems.yaml. #}
{%- for set in node.package_sets %}
{%- set names = node.tool_packages[set][grains.os_family] if set in node.tool_packages else system.packages[set] %}
cephra packages for {{ set }}:
  pkg.installed:
    - pkgs:
{%- for name in names %}
      - {{ ({name: node.versions[name]} if name in node.versions else name) | json }}
{%- endfor %}
    - ignore_epoch: true
    # They would bring daemons, such as a mail server.
    - install_recommends: false
    # Otherwise Ubuntu's needrestart restarts the services whose libraries were upgraded, such as someone's OSDs.
    - env: {NEEDRESTART_SUSPEND: "1"}
{%- if node.repository %}
    - refresh: {{ loop.first | json }}
    - require:
      - sls: cephra.node.repository
{%- endif %}
{%- else %}
cephra needs no packages:
  test.nop: []
{%- endfor %}
