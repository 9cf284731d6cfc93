open Term

let rec write limit out term =
  match deref term with
  | Atom name -> Buffer.add_string out name
  | Int n -> Buffer.add_string out (string_of_int n)
  | Var _ -> Buffer.add_char out '_'
  | Compound (".", [| head; tail |]) -> Printf.bprintf out "[%a%a]" argument head list_tail tail
  | Compound (name, args) -> (
      match (Operators.find name, args) with
      | Some { priority; left; right }, [| a; b |] ->
          let opening, closing = if priority > limit then ("(", ")") else ("", "") in
          Printf.bprintf out "%s%a %s %a%s" opening (write left) a name (write right) b closing
      | _ ->
          Buffer.add_string out name;
          Array.iteri (fun i -> Printf.bprintf out "%s%a" (if i = 0 then "(" else ", ") argument) args;
          Buffer.add_char out ')')

and argument out term = write Operators.argument_priority out term

and list_tail out tail =
  match deref tail with
  | Atom "[]" -> ()
  | Compound (".", [| head; tail |]) -> Printf.bprintf out ", %a%a" argument head list_tail tail
  | other -> Printf.bprintf out " | %a" argument other

let to_string term =
  let out = Buffer.create 64 in
  write Operators.clause_priority out term;
  Buffer.contents out
