- topology: racks
  block:
    block_sizes: [2, 4]
    blocks:
      - {block: b1, nodes: "a[1-2]"}
      - {block: b2, nodes: "a[3-4]"}
- topology: wires
  cluster_default: true
  tree:
    switches:
      - switch: top
        children: s[1-2]
      - switch: s1
        nodes: a[1-3]
      - switch: s2
        nodes: a4
