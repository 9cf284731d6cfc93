(* Bindings of varying length, which need the engine that remembers positions. *)

let name = ['a'-'z' '_']+

rule setting = parse
  | (name as key) '=' (['0'-'9']+ as number) (':' (name as tail))? { (key, number, tail) }
