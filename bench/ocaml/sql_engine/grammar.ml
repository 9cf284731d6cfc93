open Combinators
open Query

let name = token (function 'a' .. 'z' | '_' -> true | _ -> false)

let number =
  let+ digits = token (function '0' .. '9' | '.' -> true | _ -> false) in
  match int_of_string_opt digits with Some n -> Value.Int n | None -> Real (float_of_string digits)

let text =
  let+ contents = literal "'" *> token (( <> ) '\'') <* literal "'" in
  Value.Text contents

let aggregates = [ ("COUNT", Count); ("SUM", Sum); ("MIN", Min); ("MAX", Max) ]

let operators signs make =
  let+ sign = one_of signs in
  make sign

let expr =
  fix (fun expr ->
      let bracketed = literal "(" *> expr <* literal ")" in
      let constant =
        let+ value = number <|> text in
        Constant value
      and column =
        let+ name = name in
        Column name
      and aggregate =
        let* word = one_of (List.map fst aggregates) in
        let+ argument = bracketed in
        Aggregate (List.assoc word aggregates, argument)
      in
      let arithmetic signs = operators signs (fun sign a b -> Arithmetic (sign.[0], a, b)) in
      let product = chain (constant <|> column <|> aggregate <|> bracketed) (arithmetic [ "*"; "/" ]) in
      let sum = chain product (arithmetic [ "+"; "-" ]) in
      chain sum (operators [ "<>"; "<"; ">"; "=" ] (fun sign a b -> Comparison (sign, a, b))))

let clause keyword ~by item = literal keyword *> separated ~by item <|> return []
let where = clause "WHERE" ~by:"AND" expr

let ordering =
  let* key = expr in
  literal "DESC" *> return (key, `Descending) <|> return (key, `Ascending)

let select =
  let* outputs = literal "SELECT" *> separated ~by:"," expr in
  let* tables = literal "FROM" *> separated ~by:"," name in
  let* conditions = where in
  let* group_by = clause "GROUP BY" ~by:"," expr in
  let* order_by = clause "ORDER BY" ~by:"," ordering in
  let+ limit = literal "LIMIT" *> number <|> return Value.Null in
  let limit = match limit with Int n -> Some n | _ -> None in
  Select { outputs; tables; conditions; group_by; order_by; limit }

let update =
  let* table = literal "UPDATE" *> name in
  let* column = literal "SET" *> name <* literal "=" in
  let* expr = expr in
  let+ where = where in
  Update { table; column; expr; where }

let statement source =
  match parse (select <|> update) source with Some parsed -> parsed | None -> raise (Error "syntax error")
