(* An in-memory SQL engine, running reports and small transactions against a shop's tables. *)

let fill count ~columns ~indexed make_row =
  let table = Table.create ~columns ~indexed in
  for id = 0 to count - 1 do
    Table.insert table (Array.of_list (Value.Int id :: make_row id))
  done;
  table

let shop orders =
  let customers = orders / 10 and products = 1 + (orders / 50) in
  let nth choices i = Value.Text (List.nth choices (i mod List.length choices)) in
  let customer id = [ nth [ "north"; "south"; "east"; "west"; "abroad" ] (id * id / 3); Int 0 ] in
  let product id = [ nth [ "books"; "tools"; "food" ] id; Real (float (1 + Random.int 400) /. 4.) ] in
  let order id =
    let buyer = Random.int customers in
    let item = Random.int products in
    Value.[ Int buyer; Int item; (if id mod 50 = 0 then Null else Int (1 + Random.int 9)) ]
  in
  let customers = fill customers ~columns:[ "customer"; "region"; "points" ] ~indexed:[ "customer" ] customer in
  let products = fill products ~columns:[ "product"; "kind"; "price" ] ~indexed:[ "product" ] product in
  let orders = fill orders ~columns:[ "id"; "buyer"; "item"; "amount" ] ~indexed:[ "id"; "buyer" ] order in
  [ ("customers", customers); ("products", products); ("orders", orders) ]

let reports =
  [
    "SELECT COUNT(id), COUNT(amount), MAX(amount) FROM orders";
    "SELECT region, kind, SUM(amount * price) FROM orders, customers, products\n\
    \ WHERE customer = buyer AND product = item AND region <> 'abroad'\n\
    \ GROUP BY region, kind ORDER BY SUM(amount * price) DESC LIMIT 4";
    "SELECT customer, points, COUNT(id) FROM customers, orders WHERE buyer = customer AND points > 0\n\
    \ GROUP BY customer ORDER BY points DESC, customer LIMIT 3";
    "UPDATE products SET price = price * 1.25 WHERE kind = 'books'";
    "SELECT id, amount * price FROM orders, products WHERE product = item AND amount > 6\n\
    \ ORDER BY amount * price DESC, id LIMIT 3";
    "SELECT colour FROM products";
    "SELECT FROM";
  ]

let () =
  let orders = if Array.length Sys.argv > 1 then int_of_string Sys.argv.(1) else 30_000 in
  Random.init 53;
  let database = shop orders in
  let run source = Execute.statement database (Grammar.statement source) in
  for _ = 1 to orders / 15 do
    let reward = function
      | [ Value.Int buyer; Int amount ] ->
          let update = Printf.sprintf "UPDATE customers SET points = points + %d WHERE customer = %d" in
          ignore (run (update amount buyer))
      | _ -> ()
    in
    List.iter reward (run (Printf.sprintf "SELECT buyer, amount FROM orders WHERE id = %d" (Random.int orders)))
  done;
  let print_row row = print_endline ("  " ^ String.concat " | " (List.map Value.to_string row)) in
  let report number source =
    Printf.printf "report %d\n" (number + 1);
    try List.iter print_row (run source) with Query.Error message -> print_endline ("  error: " ^ message)
  in
  List.iteri report reports
