"""The page of `audit`, in a real browser."""

import onnx
import onnx.parser

HOSTILE = "/head/<img src=x onerror=alert(1)>/Resize"
GRAPH = """<ir_version: 9, opset_import: ["": 19]>
net (float[1, 3, 10, 10] x) => (float[?] z) <float[4] twice = {1, 1, 2, 2}, int64[4] sizes = {1, 3, 24, 24}> {
    y = Resize <mode = "linear"> (x, , twice)
    z = Resize <coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"> (y, , , sizes)
}"""


def test_the_node_that_differs_from_torch_comes_first_with_its_call(project, checked):
    model = onnx.parser.parse_model(GRAPH)
    model.graph.node[0].name, model.graph.node[1].name = "/neck/Resize", HOSTILE
    onnx.save(model, project.path / "model.onnx")
    project("audit", "model.onnx")
    page = checked(project.path / "resizecheck-out/report.html")
    assert page.locator("#summary [scope=row]").all_text_contents() == [HOSTILE, "/neck/Resize"]
    assert page.locator("#summary [data-label=Verdict]").last.text_content() == "PASS"
    page.click("#summary a >> nth=0")
    card = page.locator(":target")
    assert "row 18 and column 18" in card.inner_text()
    assert 'size=(24, 24), mode="nearest"' in card.locator(".command").inner_text()
    page.fill("#search", "neck")
    assert 'mode="bilinear"' in page.locator("#nodes article:visible").inner_text()
