open Check

module type Monoid = sig
  type t

  val zero : t
  val add : t -> t -> t
end

module Sum = struct
  type t = int

  let unused = "dropped by the coercion"
  external add : int -> int -> int = "%addint"
  let zero = 0
end

module Pair (A : Monoid) (B : Monoid) = struct
  type t = A.t * B.t

  let zero = trace "applied" (A.zero, B.zero)
  let add (a, b) (c, d) = (A.add a c, B.add b d)
end

module Fresh () = struct
  exception Stop

  let count = ref 0
end

let joined separator : (module Monoid with type t = string) =
  (module struct
    include String

    let zero = empty
    let add a b = a ^ separator ^ b
  end)

let total (type a) (module M : Monoid with type t = a) items = List.fold_left M.add M.zero items

module Chosen = (val if opaque true then joined "+" else joined "-")

let run () =
  let module Both = Pair (Sum) (Chosen) in
  show (total (module Both) [ (1, "a"); (2, "b") ]);
  let module A = Fresh () in
  let module B = Fresh () in
  incr A.count;
  show (!A.count, !B.count, try raise A.Stop with B.Stop -> "b" | A.Stop -> "a");
  let open struct let hidden = total (joined ",") [ "x" ] end in
  show hidden
