{%- from 'cephra/map.jinja' import share, system with context %}

{%- if share.repository %}
include:
  - .repository
{%- endif %}

{%- for set in share.package_sets %}
cephra packages for {{ set }}:
  pkg.installed:
    - pkgs:
{%- for name in system.packages[set] %}
      - {{ ({name: share.versions[name]} if name in share.versions else name) | json }}
{%- endfor %}
    - ignore_epoch: true
    # They would bring daemons, such as a mail server.
    - install_recommends: false
    # Otherwise Ubuntu's needrestart restarts the services whose libraries were upgraded, such as someone's OSDs.
    - env: {NEEDRESTART_SUSPEND: "1"}
{%- if share.repository %}
    - refresh: {{ loop.first | json }}
    - require:
      - sls: cephra.node.repository
{%- endif %}
{%- else %}
cephra needs no packages:
  test.nop: []
{%- endfor %}
