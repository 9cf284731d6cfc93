(* A type checker: Hindley-Milner inference with levels and mutable unification, over generated
   programs that combine polymorphic definitions. Most candidates are ill-typed and rejected. *)

module Env = Map.Make (String)

type expr =
  | Var of string
  | Fun of string * expr
  | App of expr * expr
  | Let of string * expr * expr

type typ = Con of string * typ list | Unknown of unknown ref | Generic of int
and unknown = Unbound of { id : int; level : int } | Link of typ

exception Type_error of string

let fresh =
  let counter = ref 0 in
  fun level ->
    incr counter;
    Unknown (ref (Unbound { id = !counter; level }))

let ( @-> ) argument result = Con ("->", [ argument; result ])

let rec resolve = function
  | Unknown ({ contents = Link typ } as cell) ->
      let root = resolve typ in
      cell := Link root;
      root
  | typ -> typ

(* The occurs check, which also lowers the levels of the unknowns that it passes. *)
let rec adjust cell level typ =
  match resolve typ with
  | Unknown other when other == cell -> raise (Type_error "infinite type")
  | Unknown ({ contents = Unbound u } as other) when u.level > level ->
      other := Unbound { u with level }
  | Con (_, args) -> List.iter (adjust cell level) args
  | _ -> ()

let rec unify a b =
  match (resolve a, resolve b) with
  | Unknown x, Unknown y when x == y -> ()
  | Unknown ({ contents = Unbound { level; _ } } as cell), typ
  | typ, Unknown ({ contents = Unbound { level; _ } } as cell) ->
      adjust cell level typ;
      cell := Link typ
  | Con (f, xs), Con (g, ys) when f = g -> List.iter2 unify xs ys
  | _ -> raise (Type_error "mismatch")

let rec generalise level typ =
  match resolve typ with
  | Unknown { contents = Unbound u } when u.level > level -> Generic u.id
  | Con (name, args) -> Con (name, List.map (generalise level) args)
  | typ -> typ

(* Gives each generic variable the result of [make], which is called once for it. *)
let memoise make =
  let seen = ref [] in
  fun id ->
    if not (List.mem_assoc id !seen) then seen := (id, make (List.length !seen)) :: !seen;
    List.assoc id !seen

let instantiate level scheme =
  let unknown_for = memoise (fun _ -> fresh level) in
  let rec copy = function
    | Generic id -> unknown_for id
    | Con (name, args) -> Con (name, List.map copy args)
    | typ -> typ
  in
  copy scheme

let rec infer env level = function
  | Var name -> instantiate level (Env.find name env)
  | Fun (name, body) ->
      let argument = fresh level in
      argument @-> infer (Env.add name argument env) level body
  | App (f, argument) ->
      let result = fresh level and callee = infer env level f in
      unify callee (infer env level argument @-> result);
      result
  | Let (name, definition, body) ->
      infer (Env.add name (generalise level (infer env (level + 1) definition)) env) level body

let to_string scheme =
  let name_for = memoise (Printf.sprintf "t%d") in
  let rec show typ =
    match resolve typ with
    | Generic id -> name_for id
    | Unknown _ -> "_"
    | Con (name, []) -> name
    | Con (name, args) -> "(" ^ String.concat " " (name :: List.map show args) ^ ")"
  in
  show scheme

let prelude =
  let a = Generic (-1) and b = Generic (-2) and int = Con ("int", []) in
  let list t = Con ("list", [ t ]) and pair t u = Con ("*", [ t; u ]) in
  [
    ("zero", int);
    ("succ", int @-> int);
    ("nil", list a);
    ("cons", a @-> list a @-> list a);
    ("map", (a @-> b) @-> list a @-> list b);
    ("fold", (b @-> a @-> b) @-> b @-> list a @-> b);
    ("pair", a @-> b @-> pair a b);
    ("fst", pair a b @-> a);
    ("fix", (a @-> a) @-> a);
  ]

let rec random_expr scope depth =
  let inner scope = random_expr scope (depth - 1) and name = "x" ^ string_of_int depth in
  match if depth = 0 then 0 else Random.int 8 with
  | 0 -> Var (List.nth scope (Random.int (1 + Random.int (List.length scope))))
  | 1 | 2 | 3 -> Fun (name, inner (name :: scope))
  | 4 | 5 ->
      let definition = inner scope in
      Let (name, definition, inner (name :: scope))
  | _ ->
      let callee = inner scope in
      App (callee, inner scope)

(* Each accepted definition of moderate size is in scope for the rest of its module. *)
let check_module verdicts =
  let define (env, scope) number =
    let tally verdict = Hashtbl.replace verdicts verdict (Hashtbl.find verdicts verdict + 1) in
    match generalise 0 (infer env 1 (random_expr scope 6)) with
    | exception Type_error reason ->
        tally reason;
        (env, scope)
    | scheme ->
        tally "accepted";
        let name = "d" ^ string_of_int number in
        if String.length (to_string scheme) > 80 then (env, scope)
        else (Env.add name scheme env, scope @ [ name ])
  in
  List.fold_left define (Env.of_list prelude, List.map fst prelude) (List.init 30 Fun.id)

let () =
  let modules = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1000 in
  let kinds = [ "accepted"; "mismatch"; "infinite type" ] and verdicts = Hashtbl.create 4 in
  List.iter (fun kind -> Hashtbl.add verdicts kind 0) kinds;
  Random.init 5;
  for number = 1 to modules do
    let env, scope = check_module verdicts in
    let last = List.hd (List.rev scope) in
    if number > modules - 3 then Printf.printf "%s : %s\n" last (to_string (Env.find last env))
  done;
  List.iter (fun kind -> Printf.printf "%s: %d\n" kind (Hashtbl.find verdicts kind)) kinds
