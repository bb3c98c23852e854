---
- topology: cube
  torus3d:
    toruses:
      - name: pod
        dims: {x: 4, y: 2, z: 2}
        regions:
          - anchor: {x: 0, y: 0, z: 0}
            dims: {x: 4, y: 2, z: 1}
            nodes: t[00-07]
          - anchor: {x: 0, y: 0, z: 1}
            dims: {x: 4, y: 2, z: 1}
            nodes: t[08-15]
- topology: loop
  ring:
    rings:
      - ring: one
        nodes: r[1-6]
- topology: any
  flat: true
