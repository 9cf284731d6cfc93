(* Recursion hundreds of thousands of calls deep, with live values in every frame: naive list
   functions, a lopsided expression, and a depth-first search along a chain. *)

let rec range first last = if first > last then [] else first :: range (first + 1) last

let rec map f = function
  | [] -> []
  | head :: tail ->
      let head = f head in
      head :: map f tail

let rec merge xs ys =
  match (xs, ys) with
  | [], rest | rest, [] -> rest
  | x :: xs', y :: ys' -> if (x : int) <= y then x :: merge xs' ys else y :: merge xs ys'

let rec halve = function
  | a :: b :: rest ->
      let left, right = halve rest in
      (a :: left, b :: right)
  | short -> (short, [])

let rec merge_sort = function
  | ([] | [ _ ]) as sorted -> sorted
  | list ->
      let left, right = halve list in
      merge (merge_sort left) (merge_sort right)

let modulus = 1_000_003

type expr = X | Number of int | Add of expr * expr | Scale of int * expr

let rec lopsided depth =
  if depth = 0 then X
  else if depth mod 3 = 0 then Scale (1 + (depth mod 7), lopsided (depth - 1))
  else Add (lopsided (depth - 1), if depth mod 2 = 0 then X else Number depth)

let rec evaluate x = function
  | X -> x
  | Number n -> n
  | Add (a, b) -> (evaluate x a + evaluate x b) mod modulus
  | Scale (k, a) -> k * evaluate x a mod modulus

let rec derive = function
  | X -> Number 1
  | Number _ -> Number 0
  | Add (a, b) -> ( match derive b with Number 0 -> derive a | b' -> Add (derive a, b'))
  | Scale (k, a) -> Scale (k, derive a)

(* The vertices in the order in which the search leaves them, last first. *)
let finishing_order size successors =
  let seen = Array.make size false in
  let rec visit finished vertex =
    if seen.(vertex) then finished
    else (
      seen.(vertex) <- true;
      vertex :: List.fold_left visit finished (successors vertex))
  in
  visit [] 0

let rec ackermann m n =
  if m = 0 then n + 1 else if n = 0 then ackermann (m - 1) 1 else ackermann (m - 1) (ackermann m (n - 1))

let digest list = List.fold_right (fun n hash -> ((hash * 31) + n) mod modulus) list 0

let () =
  let depth = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 110_000 in
  let sorted = merge_sort (map (fun n -> n * 7919 mod modulus) (range 1 depth)) in
  Printf.printf "sorted list: %d\n" (digest sorted);
  let expr = lopsided depth in
  Printf.printf "expression: %d, slope %d\n" (evaluate 3 expr) (evaluate 3 (derive expr));
  let successors v = [ (v + 1) mod depth; v * 17 mod depth ] in
  Printf.printf "search: %d\n" (digest (finishing_order depth successors));
  Printf.printf "ackermann: %d\n" (ackermann 2 (depth / 200))
