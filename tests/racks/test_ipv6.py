"""Hosts without IPv4, on a public and a cluster network."""

from support import started_lab, succeeds

from cephra.lab import layout


def test_it_deploys(root, tmp_path):
    with started_lab(tmp_path, "--release=20") as lab:
        for node in layout.NODES:
            for interface in node.interfaces:
                succeeds(lab.shell(node.name, "ip", "-4", "address", "flush", "dev", interface))
            (node.root / "etc/hosts").write_text("127.0.0.1 localhost\n")
        networks = {"public": "2001:db8:1::/64", "cluster": "2001:db8:2::/64"}
        run = lab.deploy({"networks": networks, "os": {"mtu": 9000}})
        assert (len(run["network"]), len(run["points"])) == (12, 9)
        for osd in lab.ceph("osd", "metadata"):
            assert ("[2001:db8:1::" in osd["front_addr"], "[2001:db8:2::" in osd["back_addr"]) == (True, True)
