(* Gravitational simulation of a disc of bodies around a heavy one, by leapfrog integration. *)

type vector = { x : float; y : float; z : float }
type body = { mass : float; mutable position : vector; mutable velocity : vector }

let zero = { x = 0.; y = 0.; z = 0. }
let add a b = { x = a.x +. b.x; y = a.y +. b.y; z = a.z +. b.z }
let sub a b = { x = a.x -. b.x; y = a.y -. b.y; z = a.z -. b.z }
let scale k a = { x = k *. a.x; y = k *. a.y; z = k *. a.z }
let dot a b = (a.x *. b.x) +. (a.y *. b.y) +. (a.z *. b.z)

(* Keeps the force finite when two bodies meet. *)
let softening = 1e-3

let distance offset = sqrt (dot offset offset +. softening)

let iter_pairs f bodies =
  for i = 0 to Array.length bodies - 1 do
    for j = i + 1 to Array.length bodies - 1 do
      f bodies.(i) bodies.(j)
    done
  done

let kick dt =
  iter_pairs (fun a b ->
      let offset = sub b.position a.position in
      let r = distance offset in
      let pull = dt /. (r *. r *. r) in
      a.velocity <- add a.velocity (scale (pull *. b.mass) offset);
      b.velocity <- sub b.velocity (scale (pull *. a.mass) offset))

let drift dt = Array.iter (fun b -> b.position <- add b.position (scale dt b.velocity))

let step dt bodies =
  drift (dt /. 2.) bodies;
  kick dt bodies;
  drift (dt /. 2.) bodies

let energy bodies =
  let kinetic b = 0.5 *. b.mass *. dot b.velocity b.velocity in
  let total = ref (Array.fold_left (fun sum b -> sum +. kinetic b) 0. bodies) in
  iter_pairs
    (fun a b -> total := !total -. (a.mass *. b.mass /. distance (sub a.position b.position)))
    bodies;
  !total

(* A body on a circular orbit. The direction is a rational point of the unit circle, so the output
   does not depend on the C library's sine. *)
let planet i =
  let radius = 1. +. (0.25 *. float i) and t = float ((i * 7 mod 11) - 5) /. 2. in
  let c = (1. -. (t *. t)) /. (1. +. (t *. t)) and s = 2. *. t /. (1. +. (t *. t)) in
  {
    mass = 1e-5 *. float (1 + (i mod 4));
    position = { x = radius *. c; y = radius *. s; z = 0.01 *. t };
    velocity = scale (1. /. sqrt radius) { x = -.s; y = c; z = 0. };
  }

let () =
  let steps = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 1700 in
  let sun = { mass = 1.; position = zero; velocity = zero } in
  let bodies = Array.append [| sun |] (Array.init 31 planet) in
  for era = 1 to 4 do
    for _ = 1 to steps do
      step 0.002 bodies
    done;
    let { x; y; z } = bodies.(1).position in
    Printf.printf "era %d: energy %.12e, innermost planet at (%.6f, %.6f, %.6f)\n" era
      (energy bodies) x y z
  done
