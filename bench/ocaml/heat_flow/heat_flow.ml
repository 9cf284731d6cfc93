(* Floating-point arrays: solves for the steady temperature of a heated plate by conjugate
   gradients, with the operator given as a function. *)

module Vector = struct
  let dot a b =
    let sum = ref 0. in
    for i = 0 to Array.length a - 1 do
      sum := !sum +. (a.(i) *. b.(i))
    done;
    !sum

  let add_scaled a k b = Array.mapi (fun i x -> x +. (k *. b.(i))) a
end

(* The five-point Laplacian, with the border held at zero. *)
let laplacian side field =
  let result = Array.create_float (side * side) in
  for row = 0 to side - 1 do
    for column = 0 to side - 1 do
      let i = (row * side) + column in
      let north = if row > 0 then field.(i - side) else 0.
      and south = if row < side - 1 then field.(i + side) else 0.
      and west = if column > 0 then field.(i - 1) else 0.
      and east = if column < side - 1 then field.(i + 1) else 0. in
      result.(i) <- (4. *. field.(i)) -. north -. south -. west -. east
    done
  done;
  result

type solution = { field : float array; iterations : int; residual : float }

let conjugate_gradients ?(tolerance = 1e-9) operator target =
  let rec iterate field residual direction squared iterations =
    if sqrt squared < tolerance then { field; iterations; residual = sqrt squared }
    else
      let image = operator direction in
      let step = squared /. Vector.dot direction image in
      let residual = Vector.add_scaled residual (-.step) image in
      let next = Vector.dot residual residual in
      iterate
        (Vector.add_scaled field step direction)
        residual
        (Vector.add_scaled residual (next /. squared) direction)
        next (iterations + 1)
  in
  iterate (Array.make (Array.length target) 0.) target target (Vector.dot target target) 0

let heaters = [ (0.25, 0.3, 1.); (0.7, 0.6, 2.); (0.5, 0.85, -0.5) ]

let heating side =
  Array.init (side * side) (fun i ->
      let x = float (i mod side) /. float side and y = float (i / side) /. float side in
      let add sum (hx, hy, power) =
        let squared = ((x -. hx) *. (x -. hx)) +. ((y -. hy) *. (y -. hy)) in
        sum +. (power /. (1. +. (400. *. squared)))
      in
      List.fold_left add 0. heaters /. float (side * side))

let () =
  let finest = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 130 in
  List.iter
    (fun side ->
      let { field; iterations; residual } = conjugate_gradients (laplacian side) (heating side) in
      Printf.printf "%3d by %3d: hottest %.9f after %d iterations, residual %.2e\n" side side
        (Array.fold_left Float.max neg_infinity field)
        iterations residual)
    [ finest / 4; finest / 2; finest ]
