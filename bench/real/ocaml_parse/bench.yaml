sources: ../_shared/ocaml/dune-project
args: [parse, 29, 1]
tags: [ocaml]
sizes:
  small: {args: [parse, 6, 1]}
