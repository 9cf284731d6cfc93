(* A SAT solver with watched literals and clause learning, on random 3-SAT near the threshold.
   Variable v has the literals 2v and 2v + 1. *)

type clause = int array

type solver = {
  truth : bool option array;  (** by variable *)
  level : int array;
  reason : clause option array;
  activity : float array;
  watches : clause list array;  (** by literal; a clause watches its first two *)
  mutable trail : int list;
  pending : int Queue.t;
  mutable depth : int;
  mutable bump : float;
  mutable conflicts : int;
}

let variable literal = literal / 2
let negate literal = literal lxor 1

let holds s literal =
  match s.truth.(variable literal) with Some b -> b = (literal land 1 = 0) | None -> false

let fails s literal = holds s (negate literal)

let assign s literal reason =
  let v = variable literal in
  s.truth.(v) <- Some (literal land 1 = 0);
  s.level.(v) <- s.depth;
  s.reason.(v) <- reason;
  s.trail <- literal :: s.trail;
  Queue.add literal s.pending

let watch s literal clause = s.watches.(literal) <- clause :: s.watches.(literal)

let attach s clause =
  watch s clause.(0) clause;
  watch s clause.(1) clause

let swap clause i j =
  let literal = clause.(i) in
  clause.(i) <- clause.(j);
  clause.(j) <- literal

(* Finds each clause that watched [falsified] a new watch, or else a consequence or a conflict. *)
let rec revisit s falsified = function
  | [] -> None
  | clause :: rest ->
      if clause.(0) = falsified then swap clause 0 1;
      let rec replace i =
        if i < Array.length clause then if fails s clause.(i) then replace (i + 1) else swap clause 1 i
      in
      if not (holds s clause.(0)) then replace 2;
      watch s clause.(1) clause;
      if clause.(1) <> falsified || holds s clause.(0) then revisit s falsified rest
      else if fails s clause.(0) then (
        List.iter (watch s falsified) rest;
        Some clause)
      else (
        assign s clause.(0) (Some clause);
        revisit s falsified rest)

let rec propagate s =
  match Queue.take_opt s.pending with
  | None -> None
  | Some literal -> (
      let watching = s.watches.(negate literal) in
      s.watches.(negate literal) <- [];
      match revisit s (negate literal) watching with None -> propagate s | conflict -> conflict)

module Ints = Set.Make (Int)

(* Resolves back to the first unique implication point. Returns its negation, and the rest of the
   learnt clause with the deepest literal first. *)
let analyse s conflict =
  let absorb (seen, open_count, earlier) literal =
    let v = variable literal in
    if Ints.mem v seen || s.level.(v) = 0 then (seen, open_count, earlier)
    else (
      s.activity.(v) <- s.activity.(v) +. s.bump;
      if s.level.(v) = s.depth then (Ints.add v seen, open_count + 1, earlier)
      else (Ints.add v seen, open_count, literal :: earlier))
  in
  let rec walk ((seen, open_count, earlier) as state) = function
    | [] -> assert false
    | literal :: trail when not (Ints.mem (variable literal) seen) -> walk state trail
    | literal :: _ when open_count = 1 ->
        (negate literal, List.sort (fun a b -> s.level.(variable b) - s.level.(variable a)) earlier)
    | literal :: trail ->
        let reason = Option.get s.reason.(variable literal) in
        walk (Array.fold_left absorb (seen, open_count - 1, earlier) reason) trail
  in
  walk (Array.fold_left absorb (Ints.empty, 0, []) conflict) s.trail

let rec backjump s depth =
  match s.trail with
  | literal :: rest when s.level.(variable literal) > depth ->
      s.truth.(variable literal) <- None;
      s.trail <- rest;
      backjump s depth
  | _ ->
      s.depth <- depth;
      Queue.clear s.pending

let learn s conflict =
  let asserted, others = analyse s conflict in
  let clause = Array.of_list (asserted :: others) in
  backjump s (match others with [] -> 0 | deepest :: _ -> s.level.(variable deepest));
  if others <> [] then attach s clause;
  assign s asserted (Some clause);
  s.conflicts <- s.conflicts + 1;
  s.bump <- s.bump *. 1.02

let most_active s =
  let best = ref None in
  let consider v truth =
    match (truth, !best) with
    | Some _, _ -> ()
    | None, Some b when s.activity.(b) >= s.activity.(v) -> ()
    | None, _ -> best := Some v
  in
  Array.iteri consider s.truth;
  !best

let rec search s =
  match propagate s with
  | Some _ when s.depth = 0 -> false
  | Some conflict ->
      learn s conflict;
      search s
  | None -> (
      match most_active s with
      | None -> true
      | Some v ->
          s.depth <- s.depth + 1;
          assign s (2 * v) None;
          search s)

let create variables =
  {
    truth = Array.make variables None;
    level = Array.make variables 0;
    reason = Array.make variables None;
    activity = Array.make variables 0.;
    watches = Array.make (2 * variables) [];
    trail = [];
    pending = Queue.create ();
    depth = 0;
    bump = 1.;
    conflicts = 0;
  }

let rec random_clause variables =
  let literals = List.init 3 (fun _ -> Random.int (2 * variables)) in
  if List.length (List.sort_uniq compare (List.map variable literals)) = 3 then Array.of_list literals
  else random_clause variables

let () =
  let variables = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 130 in
  Random.init 17;
  for instance = 1 to 8 do
    let clauses = List.init (variables * 426 / 100) (fun _ -> random_clause variables) in
    let s = create variables in
    List.iter (attach s) clauses;
    let satisfiable = search s in
    assert ((not satisfiable) || List.for_all (Array.exists (holds s)) clauses);
    Printf.printf "instance %d: %s after %d conflicts\n" instance
      (if satisfiable then "satisfiable" else "unsatisfiable")
      s.conflicts
  done
