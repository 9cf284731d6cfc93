(* Numerical methods as functions of functions: quadrature, root finding, differential equations
   and folds over matrices. *)

let fold_range f initial low high =
  let rec from acc i = if i >= high then acc else from (f acc i) (i + 1) in
  from initial low

let sum count term = fold_range (fun total i -> total +. term i) 0. 0 count
let iterate count step start = fold_range (fun x _ -> step x) start 0 count
let square x = x *. x

let rec converge ~close step x =
  let next = step x in
  if close x next then next else converge ~close step next

let within tolerance a b = Float.abs (a -. b) <= tolerance

(* A rule estimates the integral over one short interval. *)
let midpoint f a b = (b -. a) *. f ((a +. b) /. 2.)
let simpson f a b = (b -. a) /. 6. *. (f a +. (4. *. f ((a +. b) /. 2.)) +. f b)

let composite rule pieces f a b =
  let width = (b -. a) /. float pieces in
  let edge i = a +. (float i *. width) in
  sum pieces (fun i -> rule f (edge i) (edge (i + 1)))

let adaptive rule tolerance f a b =
  let rec refine a b whole =
    let middle = (a +. b) /. 2. in
    let left = rule f a middle and right = rule f middle b in
    if within tolerance whole (left +. right) then left +. right
    else refine a middle left +. refine middle b right
  in
  refine a b (rule f a b)

let over_unit_square integrate f = integrate (fun x -> integrate (f x) 0. 1.) 0. 1.
let derivative f x = (f (x +. 1e-5) -. f (x -. 1e-5)) /. 2e-5
let newton f = converge ~close:(within 1e-9) (fun x -> x -. (f x /. derivative f x))

let bisect f low high =
  let halve (low, high) =
    let middle = (low +. high) /. 2. in
    if f middle < 0. then (middle, high) else (low, middle)
  in
  fst (converge ~close:(fun _ (low, high) -> within 1e-9 low high) halve (low, high))

let inverse f y = bisect (fun x -> f x -. y)

let runge_kutta ~add ~scale slope dt y =
  let ahead k fraction = add y (scale (fraction *. dt) k) in
  let k1 = slope y in
  let k2 = slope (ahead k1 0.5) in
  let k3 = slope (ahead k2 0.5) in
  let k4 = slope (ahead k3 1.) in
  ahead (add (add k1 k4) (scale 2. (add k2 k3))) (1. /. 6.)

module Matrix = struct
  let init size f = Array.init size (fun i -> Array.init size (f i))
  let fold f = Array.fold_left (Array.fold_left f)
  let map2 f = Array.map2 (Array.map2 f)
  let dot u v = sum (Array.length u) (fun i -> u.(i) *. v.(i))
  let apply m v = Array.map (dot v) m
  let norm m = sqrt (fold (fun total x -> total +. square x) 0. m)

  let product ~zero ~plus ~times a b =
    let size = Array.length a in
    let entry i j = fold_range (fun acc k -> plus acc (times a.(i).(k) b.(k).(j))) zero 0 size in
    init size entry

  let largest_eigenvalue m =
    let normalise v = Array.map (( *. ) (1. /. sqrt (dot v v))) v in
    let v = iterate 20 (Fun.compose normalise (apply m)) (Array.map (Fun.const 1.) m) in
    dot v (apply m v)
end

let report = Printf.printf "%s: %.6f\n"
let mean count f = sum count (fun i -> f ((float i +. 0.5) /. float count)) /. float count

let integrals n =
  report "pi" (composite simpson (1000 * n) (fun x -> 4. /. (1. +. square x)) 0. 1.);
  report "mean distance from a corner"
    (over_unit_square (composite midpoint (4 * n)) (fun x y -> sqrt (square x +. square y)));
  let ellipse flatness = adaptive simpson 1e-7 (fun x -> sqrt (1. -. (flatness *. square x))) in
  report "mean area under an ellipse" (mean (30 * n) (fun flatness -> ellipse flatness 0. 1.))

let roots n =
  let polynomial coefficients x = List.fold_left (fun acc c -> (acc *. x) +. c) 0. coefficients in
  let cubic t = polynomial [ 1.; 0.; 1.; -.t ] in
  report "mean root of a cubic" (mean (100 * n) (fun t -> newton (cubic t) 1.));
  let distribution = composite simpson 4 (fun x -> 6. *. x *. (1. -. x)) 0. in
  let quantile p = inverse distribution p 0. 1. in
  report "second moment by quantiles" (mean (10 * n) (Fun.compose square quantile))

let equations n =
  let steps = 300 * n in
  let solve step = iterate steps (step (10. /. float steps)) in
  report "logistic growth"
    (solve (runge_kutta ~add:( +. ) ~scale:( *. ) (fun y -> 0.5 *. y *. (1. -. y))) 0.1);
  let add (a, b) (c, d) = (a +. c, b +. d) and scale k (a, b) = (k *. a, k *. b) in
  let hunt (prey, predators) = (prey *. (1. -. predators), predators *. (prey -. 1.)) in
  let prey, predators = solve (runge_kutta ~add ~scale hunt) (2., 1.) in
  report "prey" prey;
  report "predators" predators

let matrices n =
  let size = 3 + (n / 4) in
  let hilbert = Matrix.init size (fun i j -> 1. /. float (i + j + 1)) in
  let squared = Matrix.product ~zero:0. ~plus:( +. ) ~times:( *. ) hilbert hilbert in
  report "largest eigenvalue" (Matrix.largest_eigenvalue hilbert);
  report "distance from its square" (Matrix.norm (Matrix.map2 ( -. ) squared hilbert));
  let road i j = if i = j then 0. else float (1 + (((7 * i) + j) mod 23)) in
  let extend m = Matrix.product ~zero:infinity ~plus:Float.min ~times:( +. ) m m in
  let routes = iterate 3 extend (Matrix.init size road) in
  report "total of shortest routes" (Matrix.fold ( +. ) 0. routes)

let () =
  let n = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 400 in
  List.iter (fun part -> part n) [ integrals; roots; equations; matrices ]
