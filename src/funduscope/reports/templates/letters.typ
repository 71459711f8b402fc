// All text arrives as JSON strings, so none of it is ever read as markup.
#let content = json(bytes(sys.inputs.content))
#let colours = (
  urgent: ("#a4161a", "#fde8e8"),
  refer: ("#8a4b00", "#fff1dc"),
  retake: ("#3d3f9e", "#eaebff"),
  borderline: ("#0b5c75", "#e0f2f7"),
  routine: ("#17663a", "#e4f5ea"),
)
#let quiet = rgb("#566273")
#let hairline = 0.5pt + rgb("#c9d1da")
#let alarm = rgb(colours.urgent.first())

#set document(title: content.sheets.first().letter.title, date: datetime(..content.made))
#set text(fill: rgb("#1b2430"), font: json(bytes(sys.inputs.fonts)), fallback: false)
#set list(indent: 2pt, spacing: 0.85em)
#show heading: set text(1.1em / 1.4)
#show heading: set block(above: 1.45em, below: 0.75em)
// A long id or path has no spaces to break at.
#show regex("[^\s]{40,}"): word => word.text.clusters().chunks(10).map(array.join).map(box).join()

#let letterhead(clinic, title) = {
  grid(columns: (3fr, 2fr), align: (start + bottom, end + bottom), gutter: 12pt,
    text(17pt, weight: "bold", title),
    {
      if clinic.name != "" { block(below: 0.6em, text(10.5pt, weight: "bold", clinic.name)) }
      text(8.5pt, quiet, (clinic.address, clinic.phone).filter(part => part != "").join("\n", default: ""))
    })
  block(above: 8pt, below: 9pt, line(length: 100%, stroke: 1pt + quiet))
}

#let who(facts) = par(leading: 9pt,
  facts.map(((label, value)) => box(stack(spacing: 6pt, text(8pt, quiet, label), strong(value)))).join(h(22pt, weak: true)))

#let verdict(letter, decision) = {
  let (ink, paper) = colours.at(decision).map(rgb)
  let bar = if letter.right_to_left { (right: 4pt + ink) } else { (left: 4pt + ink) }
  block(fill: paper, stroke: bar, inset: 11pt, width: 100%, above: 12pt, {
    block(below: 0.9em, text(1.3em, ink, weight: "bold", letter.headline))
    letter.summary.map(par).join()
  })
}

// Typst takes only text from outside. Within an SVG, a JPEG can be text, and no photo touches the disk.
#let as-svg(url) = bytes(
  "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 300 200'><image width='300' height='200' href='"
    + url + "'/></svg>",
)

#let photo(shown, pictures) = block(breakable: false, above: 7pt, {
  if shown.picture != none {
    block(fill: black, below: 4pt, image(as-svg(pictures.at(shown.picture)), width: 100%, alt: shown.caption))
  }
  text(7.5pt, quiet, shown.caption)
})

#let findings(eye) = {
  heading(eye.title)
  par(eye.statement)
  if eye.facts.len() > 0 {
    set text(8.5pt)
    block(above: 7pt, table(columns: (1fr, 1fr), stroke: (top: hairline, rest: none), inset: (x: 1pt, y: 3.5pt),
      ..eye.facts.map(((label, value)) => (text(quiet, label), value)).flatten()))
  }
}

// Two eyes side by side: their first photos level with each other, and any further ones after the text.
#let pair(eyes, pictures) = grid(columns: (1fr, 1fr), column-gutter: 14pt, row-gutter: 7pt,
  ..range(2).map(side => if side < eyes.len() { findings(eyes.at(side)) }),
  ..eyes.map(eye => eye.figures.slice(0, calc.min(1, eye.figures.len())).map(one => photo(one, pictures)).join()))

#let section(part) = {
  heading(part.heading)
  part.paragraphs.map(par).join()
  if part.address != "" { block(stroke: hairline, inset: 9pt, radius: 3pt, breakable: false, strong(part.address)) }
  if part.points.len() > 0 { list(..part.points) }
}

#for (number, sheet) in content.sheets.enumerate() {
  let letter = sheet.letter
  let (first, last) = ("start-", "end-").map(name => label(name + str(number)))
  let plain = letter.reader == "patient" // in larger type, for eyes that may be poor
  set text(if plain { 12pt } else { 9.5pt }, lang: letter.language.split("_").first(),
    dir: if letter.right_to_left { rtl } else { ltr })
  // Devanagari's marks stand above and below the line.
  set par(leading: if letter.language == "hi" { 0.8em } else { 0.65em }, spacing: 1.05em)
  page(paper: sheet.letterhead.paper, margin: (x: if plain { 20mm } else { 16mm }, top: 15mm, bottom: 20mm),
    header: context if sheet.superseded and here().page() > locate(first).page() {
      text(9pt, alarm, weight: "bold", letter.if_superseded)
    },
    footer: context text(8pt, quiet, grid(columns: (1fr, auto), gutter: 12pt, letter.running_head,
      [#counter(page).display() / #counter(page).at(last).first()])),
    {
      counter(page).update(1)
      [#metadata(none)#first]
      letterhead(sheet.letterhead, letter.title)
      if sheet.superseded {
        block(stroke: 2pt + alarm, inset: 9pt, width: 100%, text(12pt, alarm, weight: "bold", letter.if_superseded))
      }
      who(letter.facts)
      verdict(letter, sheet.decision)
      for eyes in letter.eyes.chunks(2) { block(above: 1.6em, breakable: false, pair(eyes, sheet.pictures)) }
      letter.sections.map(section).join()
      block(above: 1.8em, breakable: false, {
        par(strong(letter.signed))
        set text(if plain { 8.5pt } else { 7.5pt }, quiet)
        letter.small_print.map(par).join()
        if sheet.coded { par(letter.if_characters_coded) }
      })
      let further = letter.eyes.map(eye => eye.figures.slice(calc.min(1, eye.figures.len()))).flatten()
      if further.len() > 0 {
        grid(columns: (1fr, 1fr), gutter: 14pt, ..further.map(one => photo(one, sheet.pictures)))
      }
      [#metadata(none)#last]
    })
}
