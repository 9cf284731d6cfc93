(* What Int32, Int64 and Nativeint have in common. *)

open Check

module type Integer = sig
  type t

  val min_int : t
  val max_int : t
  val of_int : int -> t
  val to_int : t -> int
  val of_float : float -> t
  val to_float : t -> float
  val of_string : string -> t
  val to_string : t -> string
  val neg : t -> t
  val sub : t -> t -> t
  val logxor : t -> t -> t
  val unsigned_div : t -> t -> t
  val unsigned_compare : t -> t -> int
  val shift_left : t -> int -> t
  val shift_right : t -> int -> t
  val shift_right_logical : t -> int -> t
  val hash : t -> int
end

let exercise (module I : Integer) =
  let numbers = I.min_int :: I.max_int :: List.map I.of_int [ 0; -7; 0x1_8000_0001 ] in
  each numbers (fun n -> I.(to_int n, to_float n, to_string n, neg n, hash n));
  each numbers (fun n -> I.(shift_left n 31, shift_right n 3, shift_right_logical n 3));
  pairs numbers (fun a b -> I.(sub a b, logxor a b, compare a b, unsigned_compare a b));
  pairs numbers I.unsigned_div;
  each [ -2.9; 2147483647.5 ] I.of_float;
  each
    [ "2147483647"; "2147483648"; "-2147483648"; "0xFFFFFFFF"; "0x100000000"; "0u4294967295"; "-0b11";
      "9223372036854775808"; "-9223372036854775808"; "0xFFFFFFFFFFFFFFFF"; "0x10000000000000000"; "" ]
    I.of_string
