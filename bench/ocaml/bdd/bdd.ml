(* Binary decision diagrams, hash-consed and memoised: counts the solutions of the queens puzzle. *)

type bdd = False | True | Node of { id : int; var : int; low : bdd; high : bdd }

let id = function False -> 0 | True -> 1 | Node node -> node.id
let top = function Node node -> node.var | False | True -> max_int

module Triples = Hashtbl.Make (struct
  type t = int * int * int

  let equal (a, b, c) (x, y, z) = Int.equal a x && Int.equal b y && Int.equal c z
  let hash (a, b, c) = ((((a * 7919) + b) * 104729) + c) land max_int
end)

let unique = Triples.create 1024

let node var low high =
  if low == high then low
  else
    let key = (var, id low, id high) in
    match Triples.find_opt unique key with
    | Some existing -> existing
    | None ->
        let made = Node { id = Triples.length unique + 2; var; low; high } in
        Triples.add unique key made;
        made

let cofactors var = function
  | Node node when node.var = var -> (node.low, node.high)
  | other -> (other, other)

(* If-then-else, from which every connective follows. *)
let choose test yes no =
  let memo = Triples.create 16 in
  let rec go test yes no =
    match (test, yes, no) with
    | True, _, _ -> yes
    | False, _, _ -> no
    | _, True, False -> test
    | _ when yes == no -> yes
    | _ -> (
        let key = (id test, id yes, id no) in
        try Triples.find memo key
        with Not_found ->
          let var = Int.min (top test) (Int.min (top yes) (top no)) in
          let t0, t1 = cofactors var test in
          let y0, y1 = cofactors var yes and n0, n1 = cofactors var no in
          let low = go t0 y0 n0 in
          let result = node var low (go t1 y1 n1) in
          Triples.add memo key result;
          result)
  in
  go test yes no

let all = List.fold_left (fun a b -> choose a b False) True
let any = List.fold_left (fun a b -> choose a True b) False
let negate a = choose a False True
let implies a b = choose a b True

let count_models variables root =
  let memo = Hashtbl.create 16 in
  let rec below var diagram = count diagram lsl (Int.min (top diagram) variables - var - 1)
  and count = function
    | False -> 0
    | True -> 1
    | Node { id; var; low; high } ->
        if not (Hashtbl.mem memo id) then Hashtbl.add memo id (below var low + below var high);
        Hashtbl.find memo id
  in
  below (-1) root

let queens n =
  let range = List.init n Fun.id in
  let squares = List.concat_map (fun row -> List.map (fun column -> (row, column)) range) range in
  let queen (row, column) = node ((row * n) + column) False True in
  let attacks (r, c) (r', c') = (r, c) <> (r', c') && (r = r' || c = c' || abs (r - r') = abs (c - c')) in
  let safe square =
    let threatened = List.filter (attacks square) squares in
    implies (queen square) (all (List.rev_map (fun other -> negate (queen other)) threatened))
  in
  let row_rule row =
    let own = List.filter (fun (r, _) -> r = row) squares in
    all (any (List.map queen own) :: List.map safe own)
  in
  all (List.map row_rule range)

let () =
  let largest = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 8 in
  for n = 1 to largest do
    let solutions = count_models (n * n) (queens n) in
    Printf.printf "%d queens: %d solutions, %d nodes so far\n" n solutions (Triples.length unique)
  done
