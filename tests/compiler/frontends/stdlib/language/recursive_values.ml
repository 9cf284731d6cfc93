open Check

type node = { label : string; next : node; visit : unit -> string }
type point = { x : float; y : float }
type thunk = Thunk of (unit -> thunk) * int

let rec ones = 1 :: twos
and twos = 2 :: ones

let rec top = { label = String.make 1 't'; next = top; visit = (fun () -> top.next.label) }

let ring a b =
  let rec first = { label = a ^ "1"; next = second; visit = (fun () -> second.label) }
  and second = { label = b ^ "2"; next = first; visit = (fun () -> first.label) } in
  first

(* Two constructed values whose closures mention each other. *)
let mutual n =
  let rec a = Thunk ((fun () -> b), n) and b = Thunk ((fun () -> a), n + 1) in
  a

let mixed n =
  let rec sum () = p.x +. p.y +. cells.(0)
  and p = { x = n; y = trace "y" 2. }
  and cells = [| n; n |]
  and counted =
    let calls = ref 0 in
    fun k -> incr calls; if k = 0 then !calls else counted (k - 1)
  and delayed = lazy (sum () +. float (counted 3))
  and unrelated = trace "unrelated" 5 in
  (Lazy.force delayed, unrelated)

let run () =
  let r = ring "a" "b" in
  Gc.full_major ();
  show (List.take 5 ones, top.visit (), r.visit (), r.next.visit (), r.next.next == r);
  let (Thunk (next, _)) = mutual 4 in
  show (next ());
  show (mixed 1.5)
