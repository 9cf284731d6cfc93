(* Renders reflecting spheres on a chequered floor, with shadows, and prints the picture as text. *)

module Vec = struct
  type t = { x : float; y : float; z : float }

  let make x y z = { x; y; z }
  let ( + ) a b = make (a.x +. b.x) (a.y +. b.y) (a.z +. b.z)
  let ( - ) a b = make (a.x -. b.x) (a.y -. b.y) (a.z -. b.z)
  let ( * ) k a = make (k *. a.x) (k *. a.y) (k *. a.z)
  let dot a b = (a.x *. b.x) +. (a.y *. b.y) +. (a.z *. b.z)
  let unit a = 1. /. sqrt (dot a a) * a
end

type ray = { origin : Vec.t; direction : Vec.t }
type shape = Sphere of { centre : Vec.t; radius : float } | Floor of float
type solid = { shape : shape; shade : Vec.t -> float; mirror : float }

let epsilon = 1e-6

let distance_to ray = function
  | Floor height ->
      let t = (height -. ray.origin.y) /. ray.direction.y in
      if t > epsilon then Some t else None
  | Sphere { centre; radius } ->
      let offset = Vec.(centre - ray.origin) in
      let along = Vec.dot offset ray.direction in
      let squared = (along *. along) -. Vec.dot offset offset +. (radius *. radius) in
      if squared < 0. then None
      else
        let t = along -. sqrt squared in
        if t > epsilon then Some t else None

let normal_at point = function
  | Floor _ -> Vec.make 0. 1. 0.
  | Sphere { centre; _ } -> Vec.(unit (point - centre))

let nearest scene ray =
  let closer best solid =
    match (distance_to ray solid.shape, best) with
    | None, _ -> best
    | Some t, Some (least, _) when least <= t -> best
    | Some t, _ -> Some (t, solid)
  in
  List.fold_left closer None scene

let light = Vec.(unit (make (-1.) 2. (-1.5)))

let rec trace scene bounces ray =
  match nearest scene ray with
  | None -> 0.1
  | Some (t, solid) ->
      let point = Vec.(ray.origin + (t * ray.direction)) in
      let normal = normal_at point solid.shape in
      let blocks other = Option.is_some (distance_to { origin = point; direction = light } other.shape) in
      let lit = if List.exists blocks scene then 0. else Float.max 0. (Vec.dot normal light) in
      let own = solid.shade point *. (0.15 +. (0.85 *. lit)) in
      if bounces = 0 || solid.mirror = 0. then own
      else
        let direction = Vec.(ray.direction - (2. *. dot ray.direction normal * normal)) in
        let reflected = trace scene (bounces - 1) { origin = point; direction } in
        ((1. -. solid.mirror) *. own) +. (solid.mirror *. reflected)

let scene =
  let chequers (p : Vec.t) = if (truncate (floor p.x) + truncate (floor p.z)) land 1 = 0 then 1. else 0.3 in
  let sphere i =
    let radius = 0.4 +. (0.15 *. float (i mod 4)) in
    let centre = Vec.make ((1.7 *. float (i mod 4)) -. 2.6) (radius -. 1.) (4. +. (1.8 *. float (i / 4))) in
    { shape = Sphere { centre; radius }; shade = (fun _ -> 1.); mirror = 0.25 *. float (i mod 3) }
  in
  { shape = Floor (-1.); shade = chequers; mirror = 0.2 } :: List.init 12 sphere

let pixel size row column =
  let coordinate i = ((float i +. 0.5) /. float size) -. 0.5 in
  let direction = Vec.(unit (make (1.3 *. coordinate column) (-0.35 -. coordinate row) 1.)) in
  trace scene 4 { origin = Vec.make 0. 1.5 0.; direction }

let () =
  let size = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 480 in
  let image = Array.init_matrix size size (pixel size) and ramp = " .:-=+*#%@" in
  for row = 0 to 15 do
    let symbol column = ramp.[truncate (9.99 *. image.(row * size / 16).(column * size / 48))] in
    Printf.printf "|%s|\n" (String.init 48 symbol)
  done;
  let total = Array.fold_left (Array.fold_left ( +. )) 0. image in
  Printf.printf "mean brightness %.9f\n" (total /. float (size * size))
