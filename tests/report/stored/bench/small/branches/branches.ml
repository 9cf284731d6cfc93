type tree = Leaf | Node of tree * int * tree

let rec build n = if n = 0 then Leaf else Node (build (n - 1), n, build (n - 1))

let rec mirror = function
  | Leaf -> Leaf
  | Node (left, key, right) -> Node (mirror right, key + 1, mirror left)

let rec sum = function Leaf -> 0 | Node (left, key, right) -> sum left + key + sum right

let[@inline never] phases n =
  let first = build n in
  let second = mirror first in
  let a = sum first + sum second in
  let third = build (n - 1) in
  let fourth = mirror third in
  a + sum third + sum fourth

let () = print_int (phases 17 + phases 16); print_newline ()
