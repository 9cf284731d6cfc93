(* A compiler from source text to stack code, with the machine that runs it. *)

let compile source =
  let definitions = Parser.program (Lexer.tokenise source) in
  Check.program definitions;
  Generate.program (List.map Simplify.definition definitions)

let run size (name, source) =
  let routines = compile source in
  let length = Array.fold_left (fun n r -> n + Array.length r.Machine.code) 0 routines in
  Printf.printf "%-9s %7d instructions, result %d\n" name length (Machine.run routines ~entry:0 size)

let reject source =
  match compile source with
  | _ -> print_endline "accepted"
  | exception Syntax.Error message -> print_endline ("rejected: " ^ message)

let () =
  let size = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 600 in
  Random.init 47;
  List.iter (run size) Samples.classics;
  for _ = 1 to 4 do
    run size ("generated", Samples.generated (size / 2 + 1))
  done;
  List.iter reject Samples.faulty
