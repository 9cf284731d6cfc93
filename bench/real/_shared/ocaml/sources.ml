(* The standard library's sources, which are the compiler's input. *)

(* Listed, not read from the folder, whose other contents depend on the installation. *)
let names =
  [ "option"; "stack"; "queue"; "either"; "result"; "list"; "array"; "string"; "bytes"; "buffer";
    "seq"; "set"; "map"; "hashtbl"; "arg"; "lexing"; "parsing"; "printexc"; "filename"; "random";
    "float"; "weak"; "ephemeron"; "dynarray"; "camlinternalOO"; "format"; "scanf";
    "camlinternalFormatBasics"; "camlinternalFormat" ]

type t = { file : string; text : string }

let read name =
  let file = name ^ ".ml" in
  let path = Filename.concat Where.standard_library file in
  { file; text = In_channel.with_open_bin path In_channel.input_all }

let first count = List.map read (List.take count names)

(* Locations name the file without its folder, because [assert] compiles them into the code. *)
let lexbuf { file; text } =
  let lexbuf = Lexing.from_string text in
  Location.init lexbuf file;
  Location.input_name := file;
  lexbuf
