(* Infinite lazy streams defined in terms of themselves, and pipelines over Seq. *)

type 'a stream = Cons of 'a * 'a stream Lazy.t

let rec from n = Cons (n, lazy (from (n + 1)))
let rec map f (Cons (x, rest)) = Cons (f x, lazy (map f (Lazy.force rest)))
let rec nth (Cons (x, rest)) n = if n = 0 then x else nth (Lazy.force rest) (n - 1)
let rec to_seq (Cons (x, rest)) () = Seq.Cons (x, fun () -> to_seq (Lazy.force rest) ())

let rec filter keep (Cons (x, rest)) =
  if keep x then Cons (x, lazy (filter keep (Lazy.force rest))) else filter keep (Lazy.force rest)

let rec zip_with f (Cons (x, xs)) (Cons (y, ys)) =
  Cons (f x y, lazy (zip_with f (Lazy.force xs) (Lazy.force ys)))

let rec union (Cons (x, xs) as left) (Cons (y, ys) as right) =
  if (x : int) < y then Cons (x, lazy (union (Lazy.force xs) right))
  else if y < x then Cons (y, lazy (union left (Lazy.force ys)))
  else Cons (x, lazy (union (Lazy.force xs) (Lazy.force ys)))

(* The numbers with no prime factor above 13. *)
let rec smooth =
  let multiples factor = map (( * ) factor) smooth in
  Cons (1, lazy (List.fold_left (fun all p -> union all (multiples p)) (multiples 2) [ 3; 5; 7; 11; 13 ]))

let rec primes = Cons (2, lazy (filter is_prime (from 3)))

and is_prime n =
  let rec test (Cons (p, rest)) = p * p > n || (n mod p <> 0 && test (Lazy.force rest)) in
  test primes

let modulus = 1_000_000_007
let add a b = (a + b) mod modulus

let rec fibonacci = Cons (0, shifted)
and shifted = lazy (Cons (1, lazy (zip_with add fibonacci (Lazy.force shifted))))

let collatz_length start =
  let step n = if n mod 2 = 0 then n / 2 else (3 * n) + 1 in
  Seq.iterate step start |> Seq.take_while (fun n -> n > 1) |> Seq.length

let triples =
  let between low high = Seq.init (high - low + 1) (( + ) low) in
  let ( let* ) items body = Seq.concat_map body items in
  let* c = Seq.ints 1 in
  let* b = between 1 c in
  let* a = between 1 b in
  if (a * a) + (b * b) = c * c then Seq.return (a, b, c) else Seq.empty

let () =
  let n = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 25_000 in
  Printf.printf "smooth number %d is %d\n" (3 * n) (nth smooth (3 * n));
  Printf.printf "prime %d is %d\n" n (nth primes n);
  Printf.printf "Fibonacci number %d ends in %d\n" (10 * n) (nth fibonacci (10 * n));
  let gaps = Seq.map2 ( - ) (Seq.drop 1 (to_seq primes)) (to_seq primes) in
  Printf.printf "widest gap between primes: %d\n" (Seq.fold_left max 0 (Seq.take n gaps));
  let lengths = Seq.map collatz_length (Seq.take n (Seq.ints 1)) in
  Printf.printf "longest Collatz sequence: %d\n" (Seq.fold_left max 0 lengths);
  Seq.drop (n / 200) triples |> Seq.take 1
  |> Seq.iter (fun (a, b, c) -> Printf.printf "Pythagorean triple: %d %d %d\n" a b c)
