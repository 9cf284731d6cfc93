open Term

exception Thrown of Term.t

let throw_error kind culprit = raise (Thrown (Compound (kind, [| copy culprit |])))

let rec evaluate term =
  match deref term with
  | Int n -> n
  | Compound (operator, [| a; b |]) -> (
      match (operator, evaluate a, evaluate b) with
      | "+", a, b -> a + b
      | "-", a, b -> a - b
      | "*", a, b -> a * b
      | ("/" | "mod"), _, 0 -> throw_error "zero_divisor" term
      | "/", a, b -> a / b
      | "mod", a, b -> a mod b
      | _ -> throw_error "not_evaluable" term)
  | _ -> throw_error "not_evaluable" term

let arithmetic (relation : int -> int -> bool) args = relation (evaluate args.(0)) (evaluate args.(1))

let unifiable a b =
  let start = mark () in
  let result = unify a b in
  undo_to start;
  result

let find name arity =
  match (name, arity) with
  | "true", 0 -> Some (fun _ -> true)
  | "fail", 0 -> Some (fun _ -> false)
  | "throw", 1 -> Some (fun args -> raise (Thrown (copy args.(0))))
  | "atomic", 1 -> Some (fun args -> match deref args.(0) with Atom _ | Int _ -> true | _ -> false)
  | "=", 2 -> Some (fun args -> unify args.(0) args.(1))
  | "\\=", 2 -> Some (fun args -> not (unifiable args.(0) args.(1)))
  | "==", 2 -> Some (fun args -> compare args.(0) args.(1) = 0)
  | "is", 2 -> Some (fun args -> unify args.(0) (Int (evaluate args.(1))))
  | "sort", 2 -> Some (fun args -> unify args.(1) (of_list (List.sort_uniq compare (to_list args.(0)))))
  | "<", 2 -> Some (arithmetic ( < ))
  | ">", 2 -> Some (arithmetic ( > ))
  | "=<", 2 -> Some (arithmetic ( <= ))
  | ">=", 2 -> Some (arithmetic ( >= ))
  | "=:=", 2 -> Some (arithmetic ( = ))
  | "=\\=", 2 -> Some (arithmetic ( <> ))
  | _ -> None
