base: &base {a: 0x1f, b: [yes, ~, 1_000, 1:30, -.5e+3], c: !!str 010}
other:
  <<: [*base, {d: "e"}]
  a: |
    text
  a: 'again'
