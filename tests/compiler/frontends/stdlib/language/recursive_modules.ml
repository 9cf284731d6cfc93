open Check

module rec Tree : sig
  type t = Leaf of int | Node of Forest.t

  val compare : t -> t -> int
  val sum : t -> int
end = struct
  type t = Leaf of int | Node of Forest.t

  let rec sum = function Leaf n -> n | Node f -> Forest.fold (fun t n -> n + sum t) f 0
  let compare a b = match (a, b) with Node f, Node g -> Forest.compare f g | _ -> compare a b
end

and Forest : (Set.S with type elt = Tree.t) = Set.Make (Tree)

module rec Even : sig
  val test : int -> bool
  val wide : int -> int -> int -> int -> int -> int -> int -> int -> int
  val name : string Lazy.t

  class counter : object method get : bool end

  module Inner : sig val zero : unit -> bool end
end = struct
  let test n = n = 0 || Odd.test (n - 1)
  let wide a b c d e f g h = if a = 0 then b - c + d - e + f - g + h else Even.wide (a - 1) h b c d e f g
  let name = lazy ("even, not " ^ Odd.name)

  class counter = object method get = Even.Inner.zero () end

  module Inner = struct let zero () = Even.test 0 end
end

and Odd : sig
  val test : int -> bool
  val name : string
end = struct
  let test n = n <> 0 && Even.test (n - 1)
  let name = "odd"
end

let too_early () =
  let module M = struct
    module rec A : sig val f : int -> int end = struct let f = B.g end
    and B : sig val g : int -> int val v : int end = struct let g = succ let v = A.f 1 end
  end in
  M.B.v

let run () =
  let pair = Tree.Node (Forest.of_list [ Leaf 1; Leaf 2 ]) in
  show (Tree.sum (Node (Forest.of_list [ pair; Leaf 4; pair ])));
  show (Even.test 1001, Even.wide 3 1 2 3 4 5 6 7, Lazy.force Even.name, (new Even.counter)#get);
  match too_early () with
  | n -> show n
  | exception Undefined_recursive_module (_, line, column) -> show (line, column)
