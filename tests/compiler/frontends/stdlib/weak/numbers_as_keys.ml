(* A number that is a weak key stays the same block through calls, results and copied code. *)
open Check

module Shared = Weak.Make (struct
  type t = int64

  let equal = Int64.equal
  let hash = Hashtbl.hash
end)

let table = Shared.create 8
let shared (n : int64) : int64 = Shared.merge table n
let next n = if Int64.rem n 2L = 0L then Int64.div n 2L else Int64.succ n
let both (x : float) weak kept = Weak.set weak 0 (Some x); kept := [ x ]

let run () =
  let kept = List.init 5 (fun i -> shared (next (Int64.of_int (opaque i)))) in
  let weak = Weak.create 1 and floats = opaque (ref []) in
  both (float (opaque 3) /. 2.) weak floats;
  Gc.full_major ();
  show (Shared.count table, List.for_all (fun n -> shared (Int64.add n 0L) == n) kept);
  show (Weak.get weak 0, !floats, List.length (opaque kept))
