// Dots and lines as deck.gl layers of plain vertices. Its own layers draw an instance for each dot and each
// segment, which takes 45 µs apiece where WebGL runs without a graphics card, as on a remote desktop.
// It is joined to map.js as one module.

const DOT_VERTEX = `#version 300 es
in vec3 positions;
in vec3 positions64Low;
in vec4 styles; // offset right and up, radius and outline, in pixels
in vec3 fills;
out vec3 fill;
out vec2 widths;
void main(void) {
  geometry.pickingColor = picking_getPickingColorFromIndex(float(gl_VertexID));
  gl_Position = project_position_to_clipspace(positions, positions64Low, vec3(0.0), geometry.position);
  gl_Position.xy += project_pixel_size_to_clipspace(styles.xy) * gl_Position.w / project.focalDistance;
  DECKGL_FILTER_GL_POSITION(gl_Position, geometry);
  widths = styles.zw * project.devicePixelRatio;
  gl_PointSize = 2.0 * widths.x + 2.0;
  vec4 colour = vec4(fills / 255.0, 1.0);
  DECKGL_FILTER_COLOR(colour, geometry);
  fill = colour.rgb;
}`;

const DOT_FRAGMENT = `#version 300 es
precision highp float;
in vec3 fill;
in vec2 widths;
out vec4 fragColor;
void main(void) {
  float inside = widths.x - length(gl_PointCoord - 0.5) * (2.0 * widths.x + 2.0);
  if (inside < -0.5) discard;
  float outline = 0.8 * clamp(widths.y + 0.5 - inside, 0.0, min(widths.y, 1.0));
  fragColor = vec4(mix(fill, vec3(0.27, 0.32, 0.36), outline), min(inside + 0.5, 1.0));
  DECKGL_FILTER_COLOR(fragColor, geometry);
}`;

const LINE_VERTEX = `#version 300 es
in vec4 segments; // from and to, in degrees
in vec3 corners; // along the segment (0 or 1), across it (-1 or 1), and the line's width in pixels
in vec4 strokes;
out vec4 stroke;
out vec2 widths;
void main(void) {
  vec4 from = project_position_to_clipspace(vec3(segments.xy, 0.0), vec3(0.0), vec3(0.0), geometry.position);
  vec4 to = project_position_to_clipspace(vec3(segments.zw, 0.0), vec3(0.0), vec3(0.0), geometry.position);
  vec2 along = normalize((to.xy / to.w - from.xy / from.w) * project.viewportSize + 1e-9);
  float reach = corners.z / 2.0 + 1.0;
  gl_Position = mix(from, to, corners.x);
  vec2 aside = vec2(-along.y, along.x) * corners.y * reach;
  gl_Position.xy += project_pixel_size_to_clipspace(aside) * gl_Position.w / project.focalDistance;
  widths = vec2(corners.y * reach, corners.z / 2.0) * project.devicePixelRatio;
  stroke = strokes / 255.0;
}`;

const LINE_FRAGMENT = `#version 300 es
precision highp float;
in vec4 stroke;
in vec2 widths;
out vec4 fragColor;
void main(void) {
  fragColor = vec4(stroke.rgb, stroke.a * clamp(widths.y + 0.5 - abs(widths.x), 0.0, 1.0));
}`;

const QUAD = [[0, -1], [1, -1], [1, 1], [0, -1], [1, 1], [0, 1]];

// The classes can only be made once deck.gl has loaded.
function plainLayers() {
  const { Layer, CompositeLayer, project32, picking } = window.deck;

  class Vertices extends Layer {
    initializeState() {
      const { attributes, topology, ...shaders } = this.design();
      this.getAttributeManager().add(attributes);
      this.state.model = new window.luma.Model(this.context.device, {
        ...this.getShaders(shaders),
        bufferLayout: this.getAttributeManager().getBufferLayouts(),
        topology,
        isInstanced: false,
      });
    }

    draw() {
      this.state.model.setVertexCount(this.props.data.length);
      this.state.model.draw(this.context.renderPass);
    }
  }

  // Takes getPosition, getStyle and getFill.
  class Dots extends Vertices {
    static layerName = "Dots";

    design() {
      const attributes = {
        positions: { size: 3, type: "float64", fp64: this.use64bitPositions(), accessor: "getPosition" },
        styles: { size: 4, accessor: "getStyle" },
        fills: { size: 3, accessor: "getFill" },
      };
      return { attributes, topology: "point-list", vs: DOT_VERTEX, fs: DOT_FRAGMENT, modules: [project32, picking] };
    }
  }

  class Segments extends Vertices {
    static layerName = "Segments";

    design() {
      const attributes = {
        segments: { size: 4, accessor: "getSegment" },
        corners: { size: 3, accessor: "getCorner" },
        strokes: { size: 4, accessor: "getStroke" },
      };
      return { attributes, topology: "triangle-list", vs: LINE_VERTEX, fs: LINE_FRAGMENT, modules: [project32] };
    }
  }

  // Stands in for the PathLayer inside a GeoJsonLayer, for lines of one colour and width.
  class Lines extends CompositeLayer {
    static layerName = "Lines";

    updateState({ props: { data, getPath }, changeFlags }) {
      if (!changeFlags.dataChanged) return;
      const segments = data.flatMap((line) => getPath(line).slice(1).map((to, at) => [...getPath(line)[at], ...to]));
      this.setState({ segments, vertices: { length: QUAD.length * segments.length } });
    }

    renderLayers() {
      const [{ getColor, getWidth }, { segments, vertices }] = [this.props, this.state];
      const [corners, stroke] = [QUAD.map((corner) => [...corner, getWidth]), [...getColor, 255].slice(0, 4)];
      return new Segments(this.getSubLayerProps({ id: "segments", updateTriggers: { all: `${stroke} ${getWidth}` } }), {
        data: vertices,
        getSegment: (_, { index }) => segments[Math.floor(index / QUAD.length)],
        getCorner: (_, { index }) => corners[index % QUAD.length],
        getStroke: () => stroke,
      });
    }
  }

  // Stands in for the ScatterplotLayer inside a GeoJsonLayer. Points take the colour and width of its lines.
  class Points extends CompositeLayer {
    static layerName = "Points";

    renderLayers() {
      const { data, getPosition, getLineColor, getLineWidth } = this.props;
      const style = [0, 0, getLineWidth, 0];
      return new Dots(this.getSubLayerProps({ id: "dots" }), {
        data,
        getPosition,
        getStyle: () => style,
        getFill: () => getLineColor,
      });
    }
  }

  return { Dots, Lines, Points };
}
