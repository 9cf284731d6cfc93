(* A Prolog interpreter, answering queries against a small library. *)

let answer database { Reader.term; variables } =
  let names, terms = List.split variables in
  let goal = Term.Compound (",", [| term; Compound ("=", [| Term.fresh (); Term.of_list terms |]) |]) in
  print_endline ("?- " ^ Writer.to_string term);
  match Engine.first_solution database goal with
  | Some (Compound (_, [| _; Compound (_, [| _; values |]) |])) ->
      let show name value = Printf.printf "   %s = %s\n" name (Writer.to_string value) in
      List.iter2 show names (Term.to_list values)
  | _ -> print_endline "   no"
  | exception Builtins.Thrown ball -> print_endline ("   error: " ^ Writer.to_string ball)

let () =
  let size = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 9 in
  let database = Database.create () in
  List.iter (fun { Reader.term; _ } -> Database.add database term) (Reader.sentences Programs.clauses);
  List.iter (answer database) (Reader.sentences (Programs.queries size));
  Printf.printf "%d inferences\n" (Engine.inferences ())
