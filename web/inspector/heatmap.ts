import type { Area, Entity, HeatGrid, Point } from "./api.ts";
import { find, formatInteger, setChildren } from "./dom.ts";

/** From dark blue through red to pale yellow, growing lighter all the way. */
const getHeatColour = (heat: number) =>
  `oklch(${0.38 + 0.57 * heat} ${0.1 + 0.32 * heat * (1 - heat)} ${275 + 185 * heat})`;

export interface Marker {
  entity: Entity;
  colour: string;
  text: string;
}

export class HeatMap {
  private readonly canvas = find<HTMLCanvasElement>("#map");
  private heat: HeatGrid | undefined;
  private markers: Marker[] = [];
  private selectedCell: Area | undefined;
  private drag: [Point, Point] | undefined;
  private hovered: Point | undefined;
  private scale = 1; // CSS pixels for a unit

  constructor(onSelect: (cell: Area) => void, onZoom: (area: Area) => void) {
    const { canvas } = this;
    new ResizeObserver(() => this.draw()).observe(find("#frame"));
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.hovered = this.pointAt(event);
      this.drag = [this.hovered, this.hovered];
    };
    canvas.onpointermove = (event) => {
      this.hovered = this.pointAt(event);
      this.showHoveredCell();
      if (!this.drag) return;
      this.drag[1] = this.hovered;
      this.draw();
    };
    canvas.onpointerup = () => {
      if (!this.drag) return;
      const [[x0, y0], [x1, y1]] = this.drag;
      this.drag = this.selectedCell = undefined;
      this.showHoveredCell();
      if (Math.min(Math.abs(x1 - x0), Math.abs(y1 - y0)) * this.scale > 8) {
        onZoom([Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)]);
      } else {
        this.selectedCell = this.cellAt([x0, y0]).area;
        onSelect(this.selectedCell);
      }
      this.draw();
    };
  }

  show(heat: HeatGrid, countsViewers: boolean): void {
    if (String(heat.area) !== String(this.heat?.area)) this.hovered = undefined;
    this.heat = heat;
    this.draw();
    this.showHoveredCell();
    const limits = [
      heat.age_ms >= 2000 && `Counted ${formatInteger(heat.age_ms / 1000)} s ago.`,
      countsViewers &&
        heat.gateway_views > 0 &&
        `Excludes ${formatInteger(heat.gateway_views)} cameras behind gateways.`,
    ];
    setChildren("#crowd-limits", limits.filter(Boolean).join(" ") || undefined);
  }

  clearSelectedCell(): void {
    this.selectedCell = undefined;
    this.draw();
  }

  private showHoveredCell(): void {
    const { hovered } = this;
    find("#hover").textContent = hovered
      ? `${formatInteger(this.cellAt(hovered).count)} in the cell at ${hovered.join(", ")}`
      : "Click a cell to list who is there. Drag to zoom in.";
  }

  setMarkers(markers: Marker[]): void {
    this.markers = markers;
    this.draw();
  }

  private pointAt({ offsetX, offsetY }: PointerEvent): Point {
    const [left, top, right, bottom] = this.heat?.area ?? [0, 0, 0, 0];
    const toWorld = (min: number, max: number, pixels: number) =>
      Math.min(Math.max(min + Math.floor(pixels / this.scale), min), max);
    return [toWorld(left, right, offsetX), toWorld(top, bottom, offsetY)];
  }

  private cellAt([x, y]: Point): { area: Area; count: number } {
    if (!this.heat) return { area: [x, y, x, y], count: 0 };
    const { area, cell, columns, counts } = this.heat;
    const [column, row] = [Math.floor((x - area[0]) / cell), Math.floor((y - area[1]) / cell)];
    const [left, top] = [area[0] + column * cell, area[1] + row * cell];
    return { area: [left, top, left + cell - 1, top + cell - 1], count: counts[row * columns + column] ?? 0 };
  }

  private draw(): void {
    const { canvas, heat } = this;
    const context = canvas.getContext("2d");
    if (!heat || !context) return;
    const [left, top, right, bottom] = heat.area;
    const [width, height, frame] = [right - left + 1, bottom - top + 1, find("#frame")];
    this.scale = Math.min(frame.clientWidth / width, frame.clientHeight / height);
    canvas.style.width = `${width * this.scale}px`;
    canvas.style.height = `${height * this.scale}px`;
    const deviceScale = this.scale * devicePixelRatio;
    canvas.width = width * deviceScale;
    canvas.height = height * deviceScale;

    // The scale is logarithmic, so that one very dense cell does not make the others look empty.
    const maxCount = Math.max(...heat.counts);
    const getEdgePixel = (cells: number) => Math.round(cells * heat.cell * deviceScale);
    heat.counts.forEach((count, i) => {
      if (count === 0) return;
      const [column, row] = [i % heat.columns, Math.floor(i / heat.columns)];
      context.fillStyle = getHeatColour(Math.log(count) / Math.log(Math.max(maxCount, 4)));
      context.fillRect(
        getEdgePixel(column),
        getEdgePixel(row),
        getEdgePixel(column + 1) - getEdgePixel(column),
        getEdgePixel(row + 1) - getEdgePixel(row),
      );
    });
    find("#scale").textContent = `up to ${formatInteger(maxCount)} in a cell of ${formatInteger(heat.cell)} units`;

    context.scale(devicePixelRatio, devicePixelRatio);
    const toPixel = ([x, y]: Point): Point => [(x - left) * this.scale, (y - top) * this.scale];
    const box = this.drag?.flat() ?? this.selectedCell;
    if (box) {
      const [x0 = 0, y0 = 0, x1 = 0, y1 = 0] = box;
      context.strokeStyle = "white";
      context.strokeRect(...toPixel([x0, y0]), (x1 - x0 + 1) * this.scale, (y1 - y0 + 1) * this.scale);
    }
    for (const marker of this.markers) this.drawMarker(context, marker, toPixel);
  }

  private drawMarker(
    context: CanvasRenderingContext2D,
    { entity, colour, text }: Marker,
    toPixel: (p: Point) => Point,
  ) {
    const at = entity.point ?? entity.shape?.[0];
    if (!at) return;
    context.strokeStyle = context.fillStyle = colour;
    context.lineWidth = 1.5;
    context.beginPath();
    for (const corner of entity.shape ?? []) context.lineTo(...toPixel(corner));
    if (entity.radius && text !== "B") context.arc(...toPixel(at), entity.radius * this.scale, 0, 2 * Math.PI);
    context.closePath();
    context.stroke();
    context.beginPath();
    context.arc(...toPixel(at), text ? 8 : 4, 0, 2 * Math.PI);
    context.fill();
    context.fillStyle = "black";
    context.font = "bold 11px sans-serif";
    context.textAlign = "center";
    context.textBaseline = "middle";
    context.fillText(text, ...toPixel(at));
  }
}
