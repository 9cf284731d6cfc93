(* Arbitrary-precision arithmetic on arrays of decimal limbs: digits of pi by Machin's formula, and
   factorials and Fibonacci numbers by Karatsuba multiplication. *)

module Nat = struct
  (* Least significant limb first, with no leading zeros. *)
  type t = int array

  let base = 100_000_000
  let limb (a : t) i = if i < Array.length a then a.(i) else 0

  let trim a =
    let rec length n = if n > 0 && a.(n - 1) = 0 then length (n - 1) else n in
    let n = length (Array.length a) in
    if n = Array.length a then a else Array.sub a 0 n

  (* Builds a number from column sums, which may be negative or exceed the base. *)
  let of_columns count column =
    let carry = ref 0 in
    let digit i =
      let sum = column i + !carry in
      carry := if sum >= 0 then sum / base else -1;
      sum - (!carry * base)
    in
    trim (Array.init count digit)

  let of_int n = of_columns 3 (fun i -> if i = 0 then n else 0)
  let add a b = of_columns (1 + Int.max (Array.length a) (Array.length b)) (fun i -> limb a i + limb b i)
  let sub a b = of_columns (Array.length a) (fun i -> a.(i) - limb b i)
  let shift limbs a = if a = [||] then a else Array.append (Array.make limbs 0) a

  let divide a divisor =
    let quotient = Array.make (Array.length a) 0 and remainder = ref 0 in
    for i = Array.length a - 1 downto 0 do
      let current = (!remainder * base) + a.(i) in
      quotient.(i) <- current / divisor;
      remainder := current mod divisor
    done;
    trim quotient

  let split half a =
    if Array.length a <= half then (a, [||])
    else (trim (Array.sub a 0 half), Array.sub a half (Array.length a - half))

  let rec mul a b =
    let m = Array.length a and n = Array.length b in
    if Int.min m n < 24 then
      of_columns (m + n) (fun column ->
          let sum = ref 0 in
          for i = Int.max 0 (column - n + 1) to Int.min column (m - 1) do
            sum := !sum + (a.(i) * b.(column - i))
          done;
          !sum)
    else
      let half = Int.max m n / 2 in
      let a0, a1 = split half a and b0, b1 = split half b in
      let low = mul a0 b0 and high = mul a1 b1 in
      let middle = sub (mul (add a0 a1) (add b0 b1)) (add low high) in
      add (add low (shift half middle)) (shift (2 * half) high)

  let to_string a =
    match List.rev (Array.to_list a) with
    | [] -> "0"
    | first :: rest -> String.concat "" (string_of_int first :: List.map (Printf.sprintf "%08d") rest)
end

(* [scale] times the arc tangent of 1/x. *)
let arc_cotangent scale x =
  let rec series sum power k =
    if power = [||] then sum
    else
      let term = Nat.divide power ((2 * k) + 1) in
      series ((if k mod 2 = 0 then Nat.add else Nat.sub) sum term) (Nat.divide power (x * x)) (k + 1)
  in
  series [||] (Nat.divide scale x) 0

let pi limbs =
  let scaled n = Nat.shift (limbs + 1) (Nat.of_int n) in
  Nat.divide (Nat.sub (arc_cotangent (scaled 16) 5) (arc_cotangent (scaled 4) 239)) Nat.base

let rec product low high =
  if low = high then Nat.of_int low
  else Nat.mul (product low ((low + high) / 2)) (product (((low + high) / 2) + 1) high)

let rec fibonacci_pair n =
  if n = 0 then ([||], Nat.of_int 1)
  else
    let a, b = fibonacci_pair (n / 2) in
    let even = Nat.(mul a (sub (add b b) a)) and odd = Nat.(add (mul a a) (mul b b)) in
    if n mod 2 = 0 then (even, odd) else (odd, Nat.add even odd)

let report name number =
  let text = Nat.to_string number in
  let digit_sum = String.fold_left (fun sum c -> sum + Char.code c - Char.code '0') 0 text in
  Printf.printf "%-9s %s... has %d digits, which sum to %d\n" name (String.sub text 0 20)
    (String.length text) digit_sum

let () =
  let limbs = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 700 in
  report "pi" (pi limbs);
  report "factorial" (product 1 (limbs * 20));
  report "fibonacci" (fst (fibonacci_pair (limbs * 300)))
