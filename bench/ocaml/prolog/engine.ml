open Term

(* Carries the number of the call whose alternatives are given up. *)
exception Cut of int

let calls = ref 0
let inferences () = !calls

let with_barrier body =
  incr calls;
  let barrier = !calls in
  try body barrier with Cut target when target = barrier -> ()

let rec solve database barrier goal succeed =
  match deref goal with
  | Atom "!" ->
      succeed ();
      raise_notrace (Cut barrier)
  | Compound (",", [| first; second |]) ->
      solve database barrier first (fun () -> solve database barrier second succeed)
  | Compound (";", [| Compound ("->", [| test; yes |]); no |]) ->
      solve database barrier (if once database test then yes else no) succeed
  | Compound (";", [| first; second |]) ->
      let start = mark () in
      solve database barrier first succeed;
      undo_to start;
      solve database barrier second succeed
  | Compound ("findall", [| template; goal; results |]) ->
      if unify results (of_list (all database template goal)) then succeed ()
  | Compound ("catch_once", [| goal; pattern; recovery |]) -> (
      let start = mark () in
      match once database goal with
      | solved -> if solved then succeed ()
      | exception (Builtins.Thrown ball as thrown) ->
          undo_to start;
          if unify pattern ball then solve database barrier recovery succeed else raise thrown)
  | Atom name -> call database name [||] succeed
  | Compound (name, args) -> call database name args succeed
  | Int _ | Var _ -> Builtins.throw_error "not_callable" goal

and call database name args succeed =
  let arity = Array.length args in
  match Builtins.find name arity with
  | Some test -> if test args then succeed ()
  | None -> (
      match Database.find database name arity with
      | None -> Builtins.throw_error "unknown" (Compound ("/", [| Atom name; Int arity |]))
      | Some clauses ->
          let start = mark () in
          let attempt barrier clause =
            undo_to start;
            Option.iter (fun body -> solve database barrier body succeed) (Database.resolve clause args)
          in
          with_barrier (fun barrier -> List.iter (attempt barrier) clauses))

(* Keeps the bindings of the first solution, if there is one. *)
and once database goal =
  let exception Solved in
  let start = mark () in
  match with_barrier (fun barrier -> solve database barrier goal (fun () -> raise_notrace Solved)) with
  | exception Solved -> true
  | () ->
      undo_to start;
      false

and all database template goal =
  let found = ref [] and start = mark () in
  with_barrier (fun barrier -> solve database barrier goal (fun () -> found := copy template :: !found));
  undo_to start;
  List.rev !found

let first_solution database goal =
  let start = mark () in
  Fun.protect
    ~finally:(fun () -> undo_to start)
    (fun () -> if once database goal then Some (copy goal) else None)
