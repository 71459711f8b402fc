// All text arrives as JSON strings, so none of it is ever read as markup.
#let r = json(bytes(sys.inputs.report))
#let (ink, paper) = (
  urgent: ("#a4161a", "#fde8e8"),
  refer: ("#8a4b00", "#fff1dc"),
  retake: ("#3d3f9e", "#eaebff"),
  routine: ("#17663a", "#e4f5ea"),
).at(r.decision).map(rgb)
#let quiet = rgb("#566273")

#set document(title: "Diabetic eye screening")
#set page(paper: "a4", margin: (x: 16mm, top: 16mm, bottom: 28mm), footer: text(8pt, quiet, r.small_print))
#set text(10pt, font: ("Noto Sans", "Segoe UI", "Helvetica Neue", "DejaVu Sans", "Libertinus Serif"))
#show heading: set text(12pt)

#text(17pt, weight: "bold")[Diabetic eye screening]

#if r.name != "" [#strong(r.name) \ ]
Exam of #r.date · Patient #r.patient

#block(fill: paper, stroke: (left: 4pt + ink), inset: 10pt, width: 100%)[
  #text(13pt, ink, weight: "bold", r.headline) \
  #r.reason
]
#for note in r.notes { par(text(quiet, note)) }

#for eye in r.eyes {
  grid(columns: (3fr, 2fr), gutter: 12pt,
    block(fill: black, width: 100%, height: (if r.eyes.len() > 2 { 44mm } else { 70mm }), align(center + horizon,
      if eye.picture == none { text(silver)[No picture] } else {
        image(eye.picture, width: 100%, height: 100%, fit: "contain", alt: eye.title)
      })),
    [
      = #eye.title
      #set text(9pt)
      #table(columns: (2fr, 3fr), stroke: (bottom: 0.5pt + luma(215), rest: none), inset: (x: 2pt, y: 3pt),
        ..eye.facts.map(((name, value)) => (strong(name), value)).flatten())
    ])
}

= For the patient
#r.letter

#strong(r.signed)
