"""A comparison with a peer says how the peer was configured."""

import passlab
from tests.commands.repositories import write


def test_the_manifest_and_the_report_give_ocamlopts_configuration(tmp_path, cli):
    config = "experiments: {e: {corpus: own, peer: ocamlopt}}\nsampling: {rounds: 1}\n"
    write(tmp_path, {"config.yaml": config, "bench/own/p/p.ml": "let () = print_int 1\n"})
    done = cli("run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    peer = passlab.load(tmp_path / "results").manifest["peers"]["ocamlopt"]
    assert peer.keys() >= {"version", "flambda", "frame_pointers", "huge_pages", "flags"}
    for page in ("index.html", "experiments/e/index.html"):
        text = (tmp_path / "results/report" / page).read_text()
        assert f"frame pointers: {peer['frame_pointers']}" in text
