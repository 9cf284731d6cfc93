(* Term rewriting: completes the axioms of a group, with some relations between generators, into a
   convergent system, and uses it to normalise random words. *)

type term = Var of int | App of string * term list
type rule = { left : term; right : term }

let rec size = function
  | Var _ -> 1
  | App (_, args) -> List.fold_left (fun n arg -> n + size arg) 1 args

let rec occurs v = function
  | Var w -> v = w
  | App (_, args) -> List.exists (occurs v) args

let rec map_vars f = function
  | Var v -> f v
  | App (symbol, args) -> App (symbol, List.map (map_vars f) args)

let substitute bindings =
  map_vars (fun v -> match List.assoc_opt v bindings with Some t -> t | None -> Var v)

let rec to_string = function
  | Var v -> String.make 1 "xyzuvw".[v mod 6]
  | App ("*", [ a; b ]) -> "(" ^ to_string a ^ " * " ^ to_string b ^ ")"
  | App (symbol, []) -> symbol
  | App (symbol, args) -> symbol ^ "(" ^ String.concat ", " (List.map to_string args) ^ ")"

let rec matches bindings pattern term =
  match (pattern, term) with
  | Var v, _ -> (
      match List.assoc_opt v bindings with
      | None -> Some ((v, term) :: bindings)
      | Some bound -> if bound = term then Some bindings else None)
  | App (f, patterns), App (g, terms) when f = g -> matches_all bindings patterns terms
  | _ -> None

and matches_all bindings patterns terms =
  match (patterns, terms) with
  | p :: patterns, t :: terms ->
      Option.bind (matches bindings p t) (fun bindings -> matches_all bindings patterns terms)
  | _ -> Some bindings

let rec unify bindings = function
  | [] -> Some bindings
  | (a, b) :: rest when a = b -> unify bindings rest
  | (Var v, t) :: rest | (t, Var v) :: rest ->
      if occurs v t then None
      else
        let apply = substitute [ (v, t) ] in
        unify
          ((v, t) :: List.map (fun (w, u) -> (w, apply u)) bindings)
          (List.map (fun (a, b) -> (apply a, apply b)) rest)
  | (App (f, xs), App (g, ys)) :: rest ->
      if f = g then unify bindings (List.combine xs ys @ rest) else None

let rec normalise rules = function
  | Var _ as term -> term
  | App (symbol, args) -> (
      let term = App (symbol, List.map (normalise rules) args) in
      let rewrite rule = Option.map (fun b -> substitute b rule.right) (matches [] rule.left term) in
      match List.find_map rewrite rules with Some next -> normalise rules next | None -> term)

(* The lexicographic path order, with inverse above product above the constants. *)
let rank = function "i" -> 300 | "*" -> 200 | "e" -> 0 | name -> Char.code name.[0]

let rec greater a b =
  match (a, b) with
  | Var _, _ -> false
  | _, Var v -> occurs v a
  | App (f, xs), App (g, ys) ->
      List.exists (fun x -> x = b || greater x b) xs
      || (List.for_all (greater a) ys && if f = g then greater_list xs ys else rank f > rank g)

and greater_list xs ys =
  match (xs, ys) with
  | x :: xs, y :: ys -> if x = y then greater_list xs ys else greater x y
  | _ -> false

(* Renumbers a rule's variables from zero. *)
let make_rule left right =
  let seen = Hashtbl.create 8 in
  let renumber v =
    if not (Hashtbl.mem seen v) then Hashtbl.add seen v (Hashtbl.length seen);
    Var (Hashtbl.find seen v)
  in
  let left = map_vars renumber left in
  { left; right = map_vars renumber right }

let orient a b =
  if greater a b then make_rule a b
  else if greater b a then make_rule b a
  else failwith ("cannot orient " ^ to_string a ^ " = " ^ to_string b)

(* Every subterm that is not a variable, with a function that puts another in its place. *)
let rec positions plug = function
  | Var _ -> []
  | App (symbol, args) as term ->
      let inside i arg =
        let replace t = plug (App (symbol, List.mapi (fun j a -> if i = j then t else a) args)) in
        positions replace arg
      in
      (term, plug) :: List.concat (List.mapi inside args)

let critical_pairs outer inner =
  let apart = map_vars (fun v -> Var (v + 100)) in
  let left = apart inner.left and right = apart inner.right in
  positions Fun.id outer.left
  |> List.filter_map (fun (subterm, plug) ->
         unify [] [ (subterm, left) ]
         |> Option.map (fun b -> (substitute b outer.right, substitute b (plug right))))

module Agenda = Set.Make (struct
  type t = int * term * term

  let compare = compare
end)

let schedule = List.fold_left (fun agenda (a, b) -> Agenda.add (size a + size b, a, b) agenda)

let rec complete rules agenda =
  match Agenda.min_elt_opt agenda with
  | None -> List.rev rules
  | Some ((_, a, b) as smallest) ->
      let agenda = Agenda.remove smallest agenda in
      let a = normalise rules a and b = normalise rules b in
      if a = b then complete rules agenda
      else
        let rule = orient a b in
        let kept, stale = List.partition (fun r -> normalise [ rule ] r.left = r.left) rules in
        let rules = rule :: kept in
        let rules = List.map (fun r -> { r with right = normalise rules r.right }) rules in
        let pairs = List.concat_map (fun r -> critical_pairs rule r @ critical_pairs r rule) rules in
        complete rules (schedule agenda (List.map (fun r -> (r.left, r.right)) stale @ pairs))

let ( * ) a b = App ("*", [ a; b ])
let inverse a = App ("i", [ a ])
let e, a, b = (App ("e", []), App ("a", []), App ("b", []))
let x, y, z = (Var 0, Var 1, Var 2)
let rec power t n = if n = 1 then t else t * power t (n - 1)

let dihedral n =
  [ (e * x, x); (inverse x * x, e); (x * y * z, x * (y * z)) ]
  @ if n < 3 then [] else [ (power a n, e); (b * b, e); (power (a * b) 2, e) ]

let rec random_word depth =
  match Random.int 8 with
  | _ when depth = 0 -> if Random.bool () then a else b
  | 0 -> inverse (random_word (depth - 1))
  | _ ->
      let left = random_word (depth - 1) in
      left * random_word (depth - 1)

let () =
  let largest = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 8 in
  Random.init 3;
  for n = 2 to largest do
    let rules = complete [] (schedule Agenda.empty (dihedral n)) in
    if n = 2 then
      List.iter (fun r -> Printf.printf "%s -> %s\n" (to_string r.left) (to_string r.right)) rules;
    let words = List.init (Int.mul n n) (fun _ -> normalise rules (random_word (min n 6))) in
    Printf.printf "n = %d: %d rules, %d distinct normal forms\n" n (List.length rules)
      (List.length (List.sort_uniq compare words))
  done
