"""What passlab is compared with, or held to: ocamlopt, an ordinary C build, and Julia."""
