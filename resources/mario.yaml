# The built-in game: the 34 sprites of the Morai Maker editor, in the order of their channels.
# A character is the Video Game Level Corpus's nearest. mrin/mario reads and writes that notation.
name: Super Mario Bros.
empty: "-"
window: {width: 40, height: 15}
grid: {width: 100, height: 15}
jump: {height: 4, distance: 9}
tiles:
  - {name: Ground, character: "X", solid: true}
  - {name: Stair, character: "X", solid: true}
  - {name: Treetop, character: "X", solid: true}
  - {name: Block, character: "S", solid: true}
  - {name: Bar, character: "X", width: 3, solid: true}
  - {name: Koopa, character: "E", height: 2}
  - {name: Koopa 2, character: "E", height: 2}
  - {name: PipeBody, character: "[", width: 2, solid: true}
  - {name: Pipe, character: "<", width: 2, height: 2, solid: true}
  - {name: Question, character: "Q", solid: true}
  - {name: Coin, character: "o"}
  - {name: Goomba, character: "E"}
  - {name: CannonBody, character: "b", solid: true}
  - {name: Cannon, character: "B", height: 2, solid: true}
  - {name: Lakitu, character: "E", height: 2}
  - {name: Bridge, character: "X", height: 2, solid: true}
  - {name: Hard Shell, character: "E"}
  - {name: SmallCannon, character: "B", solid: true}
  - {name: Plant, character: "E", width: 2, height: 2}
  - {name: Waves, character: "-", width: 2, layer: decorative}
  - {name: Hill, character: "-", width: 5, height: 3, layer: decorative}
  - {name: Castle, character: "-", width: 5, height: 5, layer: decorative}
  - {name: Snow Tree 2, character: "-", height: 3, layer: decorative}
  - {name: Cloud 2, character: "-", width: 3, height: 2, layer: decorative}
  - {name: Cloud, character: "-", width: 2, height: 2, layer: decorative}
  - {name: Bush, character: "-", width: 2, layer: decorative}
  - {name: Tree 2, character: "-", height: 3, layer: decorative}
  - {name: Bush 2, character: "-", width: 3, layer: decorative}
  - {name: Tree, character: "-", height: 2, layer: decorative}
  - {name: Snow Tree, character: "-", height: 2, layer: decorative}
  - {name: Fence, character: "-", layer: decorative}
  - {name: Bark, character: "-", layer: decorative}
  - {name: Flag, character: "-", width: 2, height: 11, suggested: false}
  - {name: Mario, character: "-", suggested: false}
