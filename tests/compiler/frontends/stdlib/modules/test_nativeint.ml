open Check

let run () =
  Boxed.exercise (module Nativeint);
  let open Nativeint in
  pairs [ 3n; -1n; min_int; 0n ] (fun a b -> (add a b, mul a b, a < b, compare a b, div a b, rem a b));
  each [ -1n; 0x180000001n ] (fun n -> (to_int32 n, size, Printf.sprintf "%nd %nu %nx" n n n))
